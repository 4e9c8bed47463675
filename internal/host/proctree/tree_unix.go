//go:build linux || darwin

package proctree

import (
	"errors"
	"slices"
	"syscall"
	"time"
)

const pauseTimeout = 10 * time.Second

var signals = map[string]syscall.Signal{
	"TERM": syscall.SIGTERM, "INT": syscall.SIGINT, "HUP": syscall.SIGHUP,
	"QUIT": syscall.SIGQUIT, "USR1": syscall.SIGUSR1, "USR2": syscall.SIGUSR2,
}

// members returns the tree's processes, each after its parent.
func (t *Tree) members() []entry {
	if closed(t.empty) {
		return nil
	}
	return withDescendants(processes(), t.isRoot)
}

func (t *Tree) stop(sig syscall.Signal) {
	group := t.cmd.Process.Pid
	// Once the group has no member, its id may be reused.
	if !closed(t.exited) || slices.ContainsFunc(t.members(), func(e entry) bool { return e.group == group }) {
		_ = syscall.Kill(-group, sig)
	}
	// Nothing tells a process that it has adopted an orphan.
	for signalled := map[Process]bool{}; ; {
		select {
		case <-t.empty:
			return
		case <-time.After(50 * time.Millisecond):
		}
		for _, e := range t.members() {
			if t.isRoot(e) && e.group != group && !signalled[e.Process] {
				signalled[e.Process] = true
				_ = syscall.Kill(e.PID, sig)
			}
		}
	}
}

func (t *Tree) kill() {
	for _, e := range t.members() {
		_ = syscall.Kill(e.PID, syscall.SIGKILL)
	}
}

// Pause stops every process, and returns once all their threads have stopped. If that fails, none stays stopped.
func (t *Tree) Pause() (resume func(), err error) {
	var paused []Process
	resume = func() {
		for _, p := range slices.Backward(paused) {
			_ = p.Signal(syscall.SIGCONT) // It may have been killed meanwhile.
		}
	}
	var before []entry
	for deadline := time.Now().Add(pauseTimeout); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		members, moving := t.members(), map[int]bool{}
		for _, e := range members {
			if !e.running || stopped(e.PID) {
				continue
			}
			// Parents go first: one in vfork cannot stop until its child has run, and a shell would see its job stop.
			moving[e.PID] = true
			if !moving[e.parent] && syscall.Kill(e.PID, syscall.SIGSTOP) == nil && !slices.Contains(paused, e.Process) {
				paused = append(paused, e.Process)
			}
		}
		// A process may fork between the listing and its stop, so two listings must agree.
		if len(moving) > 0 {
			before = nil
		} else if slices.Equal(before, members) {
			return resume, nil
		} else {
			before = members
		}
	}
	resume()
	return nil, errors.New("a process did not pause within " + pauseTimeout.String())
}
