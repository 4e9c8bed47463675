package cli

import (
	"fmt"
	"time"
)

// progress returns a function that notes how far some work is, at most once a second.
func (a *app) progress(verb string) func(done string) {
	shown := time.Now()
	return func(done string) {
		if time.Since(shown) >= time.Second {
			shown = time.Now()
			a.note("%s %s so far.", verb, done)
		}
	}
}

// meter counts the bytes written to it, as progress.
type meter struct {
	note  func(done string)
	bytes int64
}

func (a *app) meter(verb string) *meter { return &meter{note: a.progress(verb)} }

func (m *meter) size() string { return fmt.Sprintf("%.1f MiB", float64(m.bytes)/(1<<20)) }

func (m *meter) Write(p []byte) (int, error) {
	m.bytes += int64(len(p))
	m.note(m.size())
	return len(p), nil
}
