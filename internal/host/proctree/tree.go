// Package proctree runs a program and keeps track of all that it starts.
//
// On Linux a descendant escapes only by joining this process's own group, which no daemon does.
// On macOS one escapes if it leaves the process group and its parent ends. On Windows one escapes
// if the first process ends, and every signal is Ctrl-Break.
package proctree

import (
	"errors"
	"os/exec"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// killTimeout is how long a killed process may take to go, as when it is stuck on a disk.
const killTimeout = 30 * time.Second

var errSurvived = errors.New("a process is still there after being killed")

// live is set from Start until Empty, since an adopted orphan does not say which tree it came from.
var live atomic.Bool

// Tree is a process and its descendants.
type Tree struct {
	cmd           *exec.Cmd
	exited, empty chan struct{}
	stopOnce      sync.Once
	// others has this process's children from before Start.
	others map[Process]bool
}

// Start runs cmd in a process group of its own. Its stdio must be files or nil.
//
// On Linux this process adopts the tree's orphans, and the first process is killed if this one dies.
// Only one Tree may be live at a time, and any other child started meanwhile in another process
// group is taken for an orphan.
func Start(cmd *exec.Cmd) (*Tree, error) {
	if live.Swap(true) {
		return nil, errors.New("this process already runs a tree of processes")
	}
	t := &Tree{cmd: cmd, exited: make(chan struct{}), empty: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The parent-death signal is sent when the starting thread ends, so that thread is kept.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := t.prepare()
		if err == nil {
			err = cmd.Start()
		}
		started <- err
		if err == nil {
			_ = cmd.Wait() // Status reads the outcome.
			close(t.exited)
		}
	}()
	if err := <-started; err != nil {
		t.release()
		live.Store(false)
		return nil, explainStart(cmd, err)
	}
	go func() {
		t.reap()
		t.release()
		live.Store(false)
		close(t.empty)
	}()
	return t, nil
}

// Exited is closed when the first process has ended.
func (t *Tree) Exited() <-chan struct{} { return t.exited }

// Empty is closed when it and every descendant have ended and are reaped.
func (t *Tree) Empty() <-chan struct{} { return t.empty }

// Status says how the first process ended, such as "exit status 3" or "signal: killed". It is valid after Exited.
func (t *Tree) Status() (text string, success bool) {
	state := t.cmd.ProcessState
	return state.String(), state != nil && state.Success()
}

// Stop signals the first process's group, and from then on each adopted orphan that is outside
// that group, once. It does not block, and later calls do nothing.
func (t *Tree) Stop(sig syscall.Signal) {
	t.stopOnce.Do(func() { go t.stop(sig) })
}

// Kill kills until nothing is left, and waits for that.
func (t *Tree) Kill() error {
	for deadline := time.After(killTimeout); !closed(t.empty); {
		t.kill()
		select {
		case <-t.empty:
		case <-deadline:
			return errSurvived
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
