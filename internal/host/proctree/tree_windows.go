package proctree

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// Any of these is sent as Ctrl-Break.
var signals = map[string]syscall.Signal{
	"TERM": syscall.SIGTERM, "INT": syscall.SIGINT, "HUP": syscall.SIGHUP,
	"QUIT": syscall.SIGQUIT, "USR1": syscall.SIGTERM, "USR2": syscall.SIGTERM,
}

func (t *Tree) prepare() error {
	t.cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
	return nil
}

func (*Tree) release() {}
func (t *Tree) reap()  { <-t.exited }

// stop sends Ctrl-Break, the one request to end that reaches a single group. Without a console there is only the kill.
func (t *Tree) stop(syscall.Signal) {
	if windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, uint32(t.cmd.Process.Pid)) != nil {
		t.kill()
	}
}

func (t *Tree) kill() {
	if !closed(t.exited) {
		_ = signalProcess(t.cmd.Process.Pid, syscall.SIGKILL)
	}
}

// Pause suspends the processes that are in the tree now.
func (t *Tree) Pause() (resume func(), err error) {
	resume = func() { _ = t.call("NtResumeProcess") } // it does nothing to one that runs
	if err := t.call("NtSuspendProcess"); err != nil {
		resume()
		return nil, err
	}
	return resume, nil
}

func (t *Tree) call(name string) error {
	procedure := windows.NewLazySystemDLL("ntdll.dll").NewProc(name)
	return eachOfTree(t.cmd.Process.Pid, windows.PROCESS_SUSPEND_RESUME, func(h windows.Handle) error {
		if status, _, _ := procedure.Call(uintptr(h)); status != 0 {
			return windows.NTStatus(status)
		}
		return nil
	})
}
