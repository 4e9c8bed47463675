package runner

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/worldtree/worldtree/internal/host/proctree"
	"github.com/worldtree/worldtree/internal/host/secrets"
	"github.com/worldtree/worldtree/providers"
)

// A supervisor is a container's first process: a copy of this program, which outlives the manager.
// It runs the game, writes its logs, holds its console open and serves it the Agones SDK.
// It records how the game ended, and only once every process of the container is gone.

const (
	supervisorArg = "runner-supervisor"
	// shutdownGrace is how long processes have to end when it is not a runner that stops them.
	shutdownGrace = 10 * time.Second
)

// killRequest tells a supervisor that the grace is over, as SIGTERM tells it that it begins.
var killRequest, _ = proctree.Signal("USR1")

// This is not left to main, since every program that imports the process provider must be able to supervise.
func init() {
	if len(os.Args) != 4 || os.Args[1] != supervisorArg {
		return
	}
	if err := supervise(dirAt(os.Args[2]), os.Args[3]); err != nil {
		fmt.Fprintln(os.Stderr, "worldtree supervisor:", err)
		os.Exit(1)
	}
	syscall.Exit(0) // Under the race detector, os.Exit would first sleep for a second.
}

func (r *Runner) supervisorCommand(rec record) (*exec.Cmd, error) {
	self, err := proctree.Program("worldtree", "")
	if err != nil {
		return nil, err
	}
	env := inheritedEnv()
	maps.Copy(env, secrets.Variables(rec.Game.Secrets))
	env[keyContainer], env["GOMAXPROCS"] = rec.ID, "1"
	cmd := command([]string{self, supervisorArg, r.dir.root, rec.ID}, env)
	if runtime.GOOS == "linux" {
		cmd.Path = "/proc/self/exe" // which is this version, even if the file has been replaced or removed
	}
	cmd.SysProcAttr = proctree.Detached()
	return cmd, nil
}

type supervisor struct {
	stdin  *os.File
	output *output
	// stop and kill carry a runner's requests, and stopping and killed remember them.
	stop, kill       chan os.Signal
	stopping, killed bool
}

func supervise(d *dir, id string) error {
	s := &supervisor{stop: make(chan os.Signal, 1), kill: make(chan os.Signal, 1)}
	signal.Notify(s.kill, killRequest)
	signal.Notify(s.stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	_ = os.WriteFile("/proc/self/comm", []byte("wt-supervisor"), 0) // else Linux shows it as "exe"
	debug.SetGCPercent(25)
	time.AfterFunc(time.Second, debug.FreeOSMemory) // what starting up needed

	rec, err := d.read(id)
	if err != nil {
		return err
	} else if rec.Game == nil || rec.Status != "" {
		return fmt.Errorf("container %s has no game to run", id)
	}
	status, err := s.runContainer(d, rec)
	if err != nil {
		status = err.Error()
	}
	_, err = d.update(context.Background(), id, func(rec *record) { rec.Status = status })
	return err
}

func (s *supervisor) runContainer(d *dir, rec record) (status string, err error) {
	// Nothing is written to the console, but while this end is open a read waits.
	var console *os.File
	if s.stdin, console, err = os.Pipe(); err != nil {
		return "", err
	}
	defer console.Close()
	values, err := secrets.Read(rec.Game.Secrets)
	if err != nil {
		return "", err
	}
	if s.output, err = openOutput(d, rec, values); err != nil {
		return "", err
	}
	defer s.output.close()

	g := rec.Game.filled(values)
	if g.Wrapper {
		maps.Copy(g.Env, secrets.Variables(g.Secrets))
	}
	var sdkEnded <-chan error
	if g.Sidecar {
		sdk, err := serveSDK(d, rec)
		if err != nil {
			return "", err
		}
		// The wrapper ends by itself, and its own status says more than its Shutdown would.
		g = g.withSDK(sdk.grpcPort, sdk.httpPort)
		if !g.Wrapper {
			sdkEnded = sdk.ended
		}
	} else {
		maps.Copy(g.Env, rec.Assignment.Values())
	}
	status, crashed := s.run(g, sdkEnded)
	if crashed && g.Wrapper {
		s.recoverFolder(d, rec.ID, g, status)
	}
	return status, nil
}

// recoverFolder runs the wrapper once more, to upload what the killed one left on the disk.
func (s *supervisor) recoverFolder(d *dir, id string, g game, status string) {
	rec, err := d.read(id)
	if err != nil || rec.Assignment == nil { // An unclaimed spare has no world.
		return
	}
	maps.Copy(g.Env, rec.Assignment.Values())
	g.Env[providers.KeyRecover] = status
	s.stop = nil // It is ending already, so it has the whole grace.
	s.run(g, nil)
}

// run returns once all of a command's processes are gone. Crashed means by a signal that was not ours.
func (s *supervisor) run(g game, sdkEnded <-chan error) (status string, crashed bool) {
	cmd := command(g.Args, g.Env)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = g.Dir, s.stdin, s.output.stdout, s.output.stderr
	tree, err := proctree.Start(cmd)
	if err != nil {
		return err.Error(), false
	}
	var deadline <-chan time.Time
	shutDown := func() {
		tree.Stop(syscall.SIGTERM)
		if deadline == nil && !s.stopping {
			deadline = time.After(shutdownGrace)
		}
	}
	// A process that survives Kill keeps the container running, which Stop reports.
	var empty <-chan struct{}
	for exited := tree.Exited(); ; {
		select {
		case <-s.stop:
			s.stopping = true
			tree.Stop(syscall.SIGTERM)
		case <-s.kill:
			s.killed = true
			_ = tree.Kill()
		case <-deadline:
			_ = tree.Kill()
		case reason := <-sdkEnded:
			status = reason.Error()
			shutDown()
		case <-exited:
			exited, sdkEnded, empty = nil, nil, tree.Empty()
			if status == "" {
				status, _ = tree.Status()
			}
			how := cmd.ProcessState.Sys().(syscall.WaitStatus)
			crashed = how.Signaled() && !(s.stopping && how.Signal() == syscall.SIGTERM)
			if crashed && g.Wrapper {
				_ = tree.Kill()
			} else {
				shutDown()
			}
		case <-empty:
			return status, crashed && !s.killed
		}
	}
}
