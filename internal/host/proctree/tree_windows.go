package proctree

import (
	"errors"
	"syscall"

	"golang.org/x/sys/windows"
)

// Any of these ends a process at once.
var signals = map[string]syscall.Signal{
	"TERM": syscall.SIGTERM, "INT": syscall.SIGINT, "HUP": syscall.SIGHUP,
	"QUIT": syscall.SIGQUIT, "USR1": syscall.SIGTERM, "USR2": syscall.SIGTERM,
}

func (t *Tree) prepare() error {
	t.cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
	return nil
}

func (*Tree) release()              {}
func (t *Tree) reap()               { <-t.exited }
func (t *Tree) stop(syscall.Signal) { t.kill() }

func (t *Tree) kill() {
	if !closed(t.exited) {
		_ = signalProcess(t.cmd.Process.Pid, syscall.SIGKILL)
	}
}

// Pause is not supported.
func (*Tree) Pause() (resume func(), err error) { return nil, errors.ErrUnsupported }
