package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/worldtree/worldtree/internal/local"
)

// patience is how long a step may take before it has failed.
const patience = 45 * time.Second

// child is a run of the worldtree binary.
type child struct {
	cmd    *exec.Cmd
	log    string
	began  time.Time
	exited chan struct{}
}

// spawn runs worldtree with none of the caller's own WORLDTREE_ settings, so that it reaches only the rig's stores.
func (r *rig) spawn(env []string, args ...string) (*child, error) {
	log, err := os.CreateTemp(r.dir, args[0]+"-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	c := &child{cmd: exec.Command(r.binary, args...), log: log.Name(), exited: make(chan struct{})}
	c.cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "WORLDTREE_") }), env...)
	c.cmd.Stdout, c.cmd.Stderr = log, log
	local.Detach(c.cmd) // after Ctrl-C the bench stops things in order
	c.began = time.Now()
	if err := c.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = c.cmd.Wait() // its state is read where it matters
		close(c.exited)
	}()
	r.later(c.stop)
	return c, nil
}

// await repeats a check until it passes.
func (c *child) await(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-c.exited:
			return c.explain(fmt.Errorf("it ended with %s", c.cmd.ProcessState))
		case <-ctx.Done():
			return c.explain(err)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// explain adds the end of the log to an error, since the log is about to be removed.
func (c *child) explain(err error) error {
	log, _ := os.ReadFile(c.log)
	return fmt.Errorf("worldtree %s: %w\n%s", c.cmd.Args[1], err, log[max(len(log)-2000, 0):])
}

// stop asks the child to end, and then makes it.
func (c *child) stop() error {
	if c.cmd.Process.Signal(syscall.SIGTERM) != nil {
		c.kill()
	}
	select {
	case <-c.exited:
		return nil
	case <-time.After(patience):
		c.kill()
		return c.explain(fmt.Errorf("it did not stop within %s", patience))
	}
}

func (c *child) kill() {
	_ = c.cmd.Process.Kill() // fails only if it has ended
	<-c.exited
}

// megabytes reads the resident set size.
func (c *child) megabytes() (float64, error) {
	pid := strconv.Itoa(c.cmd.Process.Pid)
	text, err := os.ReadFile("/proc/" + pid + "/status")
	_, size, found := strings.Cut(string(text), "VmRSS:")
	if err != nil || !found {
		if text, err = exec.Command("ps", "-o", "rss=", "-p", pid).Output(); err != nil {
			return 0, fmt.Errorf("reading memory needs a running process, and /proc or ps: %w", err)
		}
		size = string(text)
	}
	var kibibytes float64
	_, err = fmt.Sscan(size, &kibibytes)
	return kibibytes * 1024 / 1e6, err
}
