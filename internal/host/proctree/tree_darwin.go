package proctree

import (
	"slices"
	"syscall"
	"time"
)

func (t *Tree) prepare() error {
	t.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return nil
}

func (*Tree) release() {}

func (t *Tree) isRoot(e entry) bool { return e.group == t.cmd.Process.Pid }

// reap only waits, since orphans go to launchd.
func (t *Tree) reap() {
	<-t.exited
	for slices.ContainsFunc(t.members(), func(e entry) bool { return e.running }) {
		time.Sleep(50 * time.Millisecond)
	}
}
