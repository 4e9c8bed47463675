//go:build linux || darwin

package runner

import (
	"errors"
	"slices"
	"syscall"
)

// member is a running process, which a zombie is not.
type member struct {
	PID   int
	group int
	// started orders processes by age.
	started int64
}

// detached gives a game a session of its own, which the manager's terminal cannot signal.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func terminateGroup(group int) error { return signalGroup(group, syscall.SIGTERM) }
func killGroup(group int) error      { return signalGroup(group, syscall.SIGKILL) }

func signalGroup(group int, signal syscall.Signal) error {
	// macOS answers EPERM for a group of zombies.
	if err := syscall.Kill(-group, signal); err != nil && groupRuns(group) {
		return err
	}
	return nil
}

func groupExists(group int) bool { return !errors.Is(syscall.Kill(-group, 0), syscall.ESRCH) }

func groupRuns(group int) bool {
	return groupExists(group) && slices.ContainsFunc(members(), func(m member) bool { return m.group == group })
}

func groupCarries(group int, mark mark) bool {
	return groupExists(group) && slices.ContainsFunc(members(), func(m member) bool { return m.group == group && carries(m.PID, mark) })
}

// findMarked returns the leader of the oldest marked process's group. If that leader has
// ended it has no Birth, and what is left of its group can still be stopped.
func findMarked(mark mark) process {
	var oldest member
	for _, m := range members() {
		older := oldest.PID == 0 || m.started < oldest.started || (m.started == oldest.started && m.PID < oldest.PID)
		if older && carries(m.PID, mark) {
			oldest = m
		}
	}
	birth, _ := inspect(oldest.group)
	return process{PID: oldest.group, Birth: birth}
}

func whenUnshared(change func() error) error { return change() }
