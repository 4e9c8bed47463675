package proctree

import (
	"cmp"
	"context"
	"os"
	"slices"
	"syscall"
	"time"
)

// Search finds a tree's processes from outside, when whoever started it is gone. Any field may be empty.
// It misses one that has left the session, changed its environment and output, and lost its parent.
type Search struct {
	// Leader began a session: see Detached.
	Leader Process
	// Variable is a "NAME=value" in their environment.
	Variable string
	// Output is the file that they print to. It finds one in mid-exec, whose environment cannot be read.
	Output string
}

// find returns the running processes that match, and their descendants, oldest first and never this process.
func (s Search) find() []entry {
	output, _ := os.Stat(s.Output)
	marked := func(e entry) bool {
		return (output != nil && printsTo(e.PID, output)) || (s.Variable != "" && hasVariable(e.PID, s.Variable))
	}
	all := slices.DeleteFunc(processes(), func(e entry) bool { return !e.running || e.PID == os.Getpid() })
	inSession := func(e entry) bool { return s.Leader.PID > 1 && e.session == s.Leader.PID }
	// The session's id may have been reused. It is still ours if its leader is the same, or any member is marked.
	ours := s.Leader.Birth != "" && Identify(s.Leader.PID) == s.Leader ||
		slices.ContainsFunc(all, func(e entry) bool { return inSession(e) && marked(e) })
	found := withDescendants(all, func(e entry) bool { return (ours && inSession(e)) || marked(e) })
	if len(found) == 0 && s.Leader.Alive() { // Windows lists no processes
		found = []entry{{Process: s.Leader}}
	}
	slices.SortFunc(found, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.started, b.started), cmp.Compare(a.PID, b.PID))
	})
	return found
}

// FindLeader returns the leader of the oldest match's session, which has no Birth if it has ended.
// It returns the zero Process if nothing matches.
func (s Search) FindLeader() Process {
	found := s.find()
	if len(found) == 0 {
		return Process{}
	}
	return Identify(found[0].session)
}

// Stop sends SIGTERM to every match, kills what is left after grace, and returns once all are gone.
// Parents are signalled first, or a launcher could end with its child before its own signal came.
// A process that has matched once is not lost when its parent ends.
func (s Search) Stop(ctx context.Context, grace time.Duration) error {
	var known []Process
	for began, pause := time.Now(), time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		first, late := len(known) == 0, time.Since(began) >= grace
		for _, e := range s.find() {
			if !slices.Contains(known, e.Process) {
				known = append(known, e.Process)
			}
		}
		left := slices.DeleteFunc(slices.Clone(known), func(p Process) bool { return !p.Alive() })
		for _, p := range left {
			if late { // One that refuses either signal ends in errSurvived.
				_ = p.Signal(syscall.SIGKILL)
			} else if first {
				_ = p.Signal(syscall.SIGTERM)
			}
		}
		if len(left) == 0 {
			return nil
		} else if time.Since(began) > grace+killTimeout {
			return errSurvived
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// KillMarked kills and awaits every other process whose environment has exactly "NAME=value", with its descendants.
func KillMarked(variable string) error {
	return Search{Variable: variable}.Stop(context.Background(), 0)
}
