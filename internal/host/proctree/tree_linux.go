package proctree

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

func (t *Tree) prepare() error {
	t.others = map[Process]bool{}
	for _, e := range children() {
		t.others[e.Process] = true
	}
	t.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("become a subreaper: %w", err)
	}
	return nil
}

func (*Tree) release() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0) }

// isRoot reports whether e is the first process or an adopted orphan.
func (t *Tree) isRoot(e entry) bool {
	return e.parent == os.Getpid() && !t.others[e.Process] &&
		(e.PID == t.cmd.Process.Pid || e.group != syscall.Getpgrp())
}

// reap collects orphans as they end, and returns when nothing is left. A process's children are
// adopted before it can be collected, so a listing with no child in it means that there is no descendant.
func (t *Tree) reap() {
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, syscall.SIGCHLD)
	defer signal.Stop(ended)
	for exited := t.exited; ; {
		select {
		case <-ended:
		case <-exited:
			exited = nil
		}
		for again := true; again; {
			left := 0
			again = false
			for _, e := range children() {
				if !t.isRoot(e) || (e.PID == t.cmd.Process.Pid && exited != nil) {
					continue
				}
				left++
				if pid, _ := syscall.Wait4(e.PID, nil, syscall.WNOHANG, nil); pid == e.PID {
					again = true
				}
			}
			if left == 0 && exited == nil {
				return
			}
		}
	}
}

// children lists this process's, with the zombies. Having none, which is usual, saves reading all of /proc.
func children() (found []entry) {
	err := unix.Waitid(unix.P_ALL, 0, new(unix.Siginfo), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil)
	if errors.Is(err, unix.ECHILD) {
		return nil
	}
	for _, e := range processes() {
		if e.parent == os.Getpid() {
			found = append(found, e)
		}
	}
	return found
}
