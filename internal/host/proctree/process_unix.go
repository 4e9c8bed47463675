//go:build linux || darwin

package proctree

import "syscall"

// Detached gives a process a session of its own, which this one's terminal cannot signal.
func Detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func signalProcess(pid int, sig syscall.Signal) error { return syscall.Kill(pid, sig) }
