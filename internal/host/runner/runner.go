// Package runner runs game servers as processes that outlive whoever started them.
// All that it knows is in one folder, which several runners on a machine may share.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"sync"

	"github.com/worldtree/worldtree/internal/host/proctree"
	"github.com/worldtree/worldtree/providers"
)

// The statuses that are not the game's doing.
const (
	unknownStatus     = "exit status unknown"
	interruptedStatus = "the manager was stopped while it was starting this container"
	damagedStatus     = "its record is damaged, so how it ended is unknown"
)

// Options configure a Runner.
type Options struct {
	// Installation marks the containers that are this runner's to list and stop.
	Installation string
	// Dir holds the state and the logs. It is made if it is missing.
	Dir string
	// Host is where players reach this machine.
	Host string
	// Bind is the IP address that games listen on.
	// If it is empty, that is loopback if Host is, and otherwise every address.
	Bind string
	// PortLow and PortHigh bound, inclusively, the ports given to games.
	PortLow, PortHigh int
	// JSONLogs also writes each game's output as JSON lines.
	JSONLogs bool
	// FolderCache is how many bytes worlds' folders may take. 0 means providers.DefaultFolderCache.
	FolderCache int64
	// Unpacked returns the absolute folder of a build's archive. Without it, such builds are refused.
	Unpacked func(providers.Archive) string
}

// Runner runs containers, each a supervisor and its descendants. Its methods are those of a provider.
type Runner struct {
	options Options
	dir     *dir
	place   string
	pools   pools

	mu sync.Mutex
	// children has, by container, a channel that closes once a child's exit is on record.
	children map[string]chan struct{}
	watchers map[*func(providers.Hint)]struct{}
}

// New opens or makes the folder. It starts and stops nothing.
func New(o Options) (*Runner, error) {
	if o.Installation == "" || o.Dir == "" || o.Host == "" {
		return nil, errors.New("a runner needs an installation, a dir and a host")
	}
	if o.PortLow < 1 || o.PortLow > o.PortHigh || o.PortHigh > 65535 {
		return nil, fmt.Errorf("%d-%d is not a range of ports; give one such as 7500-7999", o.PortLow, o.PortHigh)
	}
	if o.Bind == "" {
		o.Bind = defaultBind(o.Host)
	} else if err := checkBind(o.Bind); err != nil {
		return nil, err
	}
	d, err := openDir(o.Dir)
	var place string
	if err == nil {
		place, err = d.place()
	}
	if err != nil {
		return nil, fmt.Errorf("prepare dir %s: %w; give a folder that this user can write to", o.Dir, err)
	}
	return &Runner{
		options: o, dir: d, place: place,
		pools:    pools{semaphore: make(chan struct{}, 1)},
		children: map[string]chan struct{}{},
		watchers: map[*func(providers.Hint)]struct{}{},
	}, nil
}

// Place identifies the folder, and so the machine, across restarts.
func (r *Runner) Place() string { return r.place }

// Start claims a spare or runs the build's command. The container's ProviderID is id, or the spare's.
func (r *Runner) Start(
	ctx context.Context, id string, b providers.Build, a providers.Assignment,
) (providers.Container, error) {
	if !ValidID(id) {
		return providers.Container{}, fmt.Errorf("%.70q is not a container id", id)
	}
	if len(b.Command) == 0 {
		return providers.Container{}, badBuild{fmt.Errorf("build %s has no command; give it one", b.Name)}
	}
	rec, err := r.start(ctx, id, b, a)
	if errors.Is(err, providers.ErrNoCapacity) {
		rec, err = r.displacingSpares(ctx, b, func() (record, error) { return r.start(ctx, id, b, a) })
	}
	if err != nil {
		return providers.Container{}, err
	}
	if rec.ClaimedAs != "" {
		pollSidecar(rec.ControlPort) // A sidecar that does not answer has ended, or has yet to read its record.
		r.scheduleRefill(refillDelay)
	}
	return rec.container(), nil
}

func (r *Runner) start(ctx context.Context, id string, b providers.Build, a providers.Assignment) (record, error) {
	unlock, err := r.dir.lock(ctx)
	if err != nil {
		return record{}, err
	}
	defer unlock()
	if r.dir.has(id) {
		return record{}, fmt.Errorf("container %s was already started", id)
	}
	tags := providers.TagsOf(ctx)
	if rec, found, err := r.claim(id, b, a, tags); found || err != nil {
		return rec, err
	}
	return r.create(record{ID: id, Token: a.Token, Tags: tags}, b, &a)
}

// create starts a container, which is a spare if it has no assignment. The caller holds the lock.
func (r *Runner) create(rec record, b providers.Build, a *providers.Assignment) (_ record, err error) {
	rec.Installation, rec.Host = r.options.Installation, r.options.Host
	if rec.Folder, err = r.folderOf(b); err != nil {
		return record{}, badBuild{err}
	}
	if rec.Ports, err = r.claimPorts(rec.ID, b); err != nil {
		return record{}, err
	}
	g, err := r.gameOf(rec, b, a)
	if err != nil {
		return record{}, badBuild{err}
	}
	rec.Supervised, rec.Game, rec.Assignment = true, &g, a
	if err := r.launch(rec); err != nil {
		return record{}, errors.Join(err, r.dir.remove(rec.ID))
	}
	return rec, nil
}

// launch writes the record before it starts the process, so that no process is ever without one.
// If the runner dies before it has added the pid, the next reader finds it: see recoverPID.
func (r *Runner) launch(rec record) error {
	cmd, err := r.supervisorCommand(rec)
	if err != nil {
		return err
	}
	if err := r.dir.write(rec); err != nil {
		return err
	}
	log, err := os.OpenFile(r.dir.logPath(rec.ID), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start the game's supervisor: %w", err)
	}
	rec.Process = proctree.Identify(cmd.Process.Pid)
	if err := r.dir.write(rec); err != nil {
		err = errors.Join(err, r.search(rec).Stop(context.Background(), 0))
		go func() { _ = cmd.Wait() }()
		return err
	}
	reaped := make(chan struct{})
	r.mu.Lock()
	r.children[rec.ID] = reaped
	r.mu.Unlock()
	go r.reap(rec.ID, cmd, reaped)
	return nil
}

// reap tells the watchers as soon as a supervisor that this runner started has ended.
func (r *Runner) reap(id string, cmd *exec.Cmd, reaped chan struct{}) {
	status := unknownStatus
	if err := cmd.Wait(); err != nil {
		status = "its supervisor ended with " + err.Error()
	}
	_, _ = r.recordExit(context.Background(), id, status) // List tries again.
	r.mu.Lock()
	delete(r.children, id)
	r.mu.Unlock()
	close(reaped)
	r.notifyWatchers(providers.Ended)
	r.scheduleRefill(0)
}

func (r *Runner) awaitReaped(ctx context.Context, id string) error {
	r.mu.Lock()
	reaped := r.children[id]
	r.mu.Unlock()
	if reaped == nil {
		return nil
	}
	select {
	case <-reaped:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// List returns this installation's containers, with those that have ended and not been stopped, and without the spares.
func (r *Runner) List(ctx context.Context) ([]providers.Container, error) {
	ids, err := r.dir.ids()
	if err != nil {
		return nil, err
	}
	var list []providers.Container
	for _, id := range ids {
		rec, err := r.find(ctx, id)
		var c providers.Container
		if err == nil && rec.Spare == nil {
			c, err = r.describe(ctx, rec)
		}
		if errors.Is(err, fs.ErrNotExist) || rec.Spare != nil {
			continue
		} else if err != nil {
			return nil, err
		}
		list = append(list, c)
	}
	return list, nil
}

func (r *Runner) describe(ctx context.Context, rec record) (_ providers.Container, err error) {
	if rec.running() {
		return rec.container(), nil
	}
	if !rec.Supervised {
		awaitExit(ctx, rec.Relay, relayTimeout)
	} else if rec.Status == "" {
		if err := r.awaitReaped(ctx, rec.ID); err != nil {
			return providers.Container{}, err
		}
		if rec, err = r.recordExit(ctx, rec.ID, unknownStatus); err != nil {
			return providers.Container{}, err
		}
	}
	c := rec.container()
	c.Exit = cmp.Or(rec.Status, unknownStatus)
	c.Lost = rec.Status == unknownStatus || rec.Status == interruptedStatus || rec.Status == damagedStatus
	if line := r.errorLine(rec); line != "" {
		c.Exit += ": " + line
	}
	return c, nil
}

// Tags returns those that a container was started with, until it is stopped.
func (r *Runner) Tags(id string) providers.Tags {
	rec, _ := r.dir.read(id)
	return rec.Tags
}

// find returns a container of this installation, or fs.ErrNotExist.
func (r *Runner) find(ctx context.Context, id string) (record, error) {
	rec, err := r.dir.read(id)
	if damage, is := errors.AsType[*damagedError](err); is {
		rec, err = r.salvage(id, damage), nil
	}
	switch {
	case err != nil:
		return record{}, err
	case rec.Installation != r.options.Installation:
		return record{}, fs.ErrNotExist
	case rec.lacksPID():
		return r.dir.update(ctx, id, r.recoverPID)
	}
	return rec, nil
}

// recoverPID finds the process of a record that has no pid. It runs under the lock that Start holds,
// so such a record was left by a runner that died while starting the container.
func (r *Runner) recoverPID(rec *record) {
	if !rec.lacksPID() {
		return
	}
	if rec.Process = r.search(*rec).FindLeader(); rec.Process.PID == 0 {
		rec.Status = interruptedStatus
	}
}
