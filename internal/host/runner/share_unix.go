//go:build linux || darwin

package runner

func retryWhileInUse(change func() error) error { return change() }
