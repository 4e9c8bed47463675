package proctree

import "syscall"

// Process names a process, and can be stored. Birth tells it from a later one with the same pid.
type Process struct {
	PID   int    `json:"pid"`
	Birth string `json:"birth"`
}

// entry is a row of the system's table of processes.
type entry struct {
	Process
	parent, group, session int
	// running is false for a zombie.
	running bool
	// started orders processes by age.
	started int64
}

// Identify returns the process that has a pid now. Its Birth is empty if there is none.
func Identify(pid int) Process { return Process{PID: pid, Birth: inspect(pid).Birth} }

// Alive reports whether the process still runs.
func (p Process) Alive() bool {
	e := inspect(p.PID)
	return e.running && e.Birth == p.Birth
}

// Signal signals the process, unless it has ended.
func (p Process) Signal(sig syscall.Signal) error {
	if !p.Alive() {
		return nil
	}
	if err := signalProcess(p.PID, sig); err != nil && p.Alive() {
		return err
	}
	return nil
}

// Signal returns the signal with a name such as TERM.
func Signal(name string) (syscall.Signal, bool) {
	sig, ok := signals[name]
	return sig, ok
}

// withDescendants returns the roots and their descendants, each descendant after its parent.
func withDescendants(all []entry, isRoot func(entry) bool) (found []entry) {
	byParent := map[int][]entry{}
	for _, e := range all {
		if isRoot(e) {
			found = append(found, e)
		} else {
			byParent[e.parent] = append(byParent[e.parent], e)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, byParent[found[i].PID]...)
	}
	return found
}
