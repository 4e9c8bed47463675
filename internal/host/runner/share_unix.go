//go:build linux || darwin

package runner

func whenUnshared(change func() error) error { return change() }
