//go:build !linux

package main

import (
	"errors"
	"os"
)

func openTap(string) (*os.File, error) { return nil, errors.ErrUnsupported }
