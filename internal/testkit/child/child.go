// Package child runs the worldtree binary as a real process, for the benchmarks and the chaos runs.
package child

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/worldtree/worldtree/internal/infra/localdb"
)

// Timeout is how long a step may take before it has failed.
const Timeout = 45 * time.Second

// Child is one run of a program.
type Child struct {
	*os.Process
	Began time.Time

	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

// Build compiles worldtree to a path, as make build does.
func Build(ctx context.Context, path string, flags ...string) error {
	const program = "github.com/worldtree/worldtree/cmd/worldtree"
	args := slices.Concat([]string{"build", "-tags=grpcnotrace", "-o", path}, flags, []string{program})
	if out, err := exec.CommandContext(ctx, "go", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	return nil
}

// Start runs a program with its output added to a log. It gets none of the caller's own WORLDTREE_
// settings, so it reaches only the stores that env names.
func Start(log string, env []string, program string, args ...string) (*Child, error) {
	out, err := os.OpenFile(log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	c := &Child{cmd: exec.Command(program, args...), log: log, exited: make(chan struct{})}
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "WORLDTREE_") })
	c.cmd.Env = append(inherited, env...)
	c.cmd.Stdout, c.cmd.Stderr = out, out
	localdb.Detach(c.cmd) // after Ctrl-C the caller stops things in order
	c.Began = time.Now()
	if err := c.cmd.Start(); err != nil {
		return nil, err
	}
	c.Process = c.cmd.Process
	go func() {
		_ = c.cmd.Wait() // its state is read where it matters
		close(c.exited)
	}()
	return c, nil
}

// Await repeats a check until it passes.
func (c *Child) Await(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-c.exited:
			return c.Explain(fmt.Errorf("it ended with %s", c.cmd.ProcessState))
		case <-ctx.Done():
			return c.Explain(err)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// Ended reports whether the process is gone.
func (c *Child) Ended() bool {
	select {
	case <-c.exited:
		return true
	default:
		return false
	}
}

// Explain adds the end of the log to an error, since the log may be about to be removed.
func (c *Child) Explain(err error) error {
	log, _ := os.ReadFile(c.log)
	command := strings.Join(c.cmd.Args[:min(len(c.cmd.Args), 2)], " ")
	return fmt.Errorf("%s: %w\n%s", command, err, log[max(len(log)-2000, 0):])
}

// Stop asks the child to end, and then makes it.
func (c *Child) Stop() error {
	if c.Signal(syscall.SIGTERM) != nil {
		c.Kill()
	}
	select {
	case <-c.exited:
		return nil
	case <-time.After(Timeout):
		c.Kill()
		return c.Explain(fmt.Errorf("it did not stop within %s", Timeout))
	}
}

// Kill ends the child with no warning.
func (c *Child) Kill() {
	_ = c.Process.Kill() // fails only if it has ended
	<-c.exited
}

// Megabytes reads the resident set size.
func (c *Child) Megabytes() (float64, error) {
	pid := strconv.Itoa(c.Pid)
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

// CPU reads how much processor time the child has used. It needs Linux.
func (c *Child) CPU() (used time.Duration, err error) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", c.Pid))
	if len(threads) == 0 {
		return 0, errors.New("reading processor time needs a running process, and Linux's /proc")
	}
	for _, path := range threads {
		var nanoseconds time.Duration
		text, _ := os.ReadFile(path)
		_, _ = fmt.Sscan(string(text), &nanoseconds) // a thread that has just ended counts for nothing
		used += nanoseconds
	}
	return used, nil
}

// Exited is closed when the process is gone.
func (c *Child) Exited() <-chan struct{} { return c.exited }
