package api

import "time"

// BodyTimeout is short, so that a test can outwait it.
const BodyTimeout = 3 * time.Second

func init() { bodyTimeout = BodyTimeout }
