// Package agent is `worldtree host`: it dials the manager, and runs on this machine what it is told to.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gofrs/flock"

	"github.com/worldtree/worldtree/internal/host/runner"
	"github.com/worldtree/worldtree/internal/infra/uplink"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/providers/hosts/protocol"
	"github.com/worldtree/worldtree/sdk/go/client"
)

// DefaultLimit is the share of the processor or the memory above which a host is overloaded.
const DefaultLimit = 0.9

// Why Run gives up.
var (
	ErrRevoked  = errors.New("the manager has revoked this host")
	ErrReplaced = errors.New("another agent has connected under this host's name; " +
		"give each machine a token with its own --sub")
	// ErrTemporary is in an error that may pass by itself, such as a busy port, so that Run is worth calling again.
	ErrTemporary = errors.New("temporary failure")
)

// temporary adds ErrTemporary to an error, and leaves its text alone.
type temporary struct{ error }

func (e temporary) Unwrap() []error { return []error{e.error, ErrTemporary} }

// Options configure Run. URL, Token, Dir and the ports are required.
type Options struct {
	URL, Token string
	// Dir holds the state, the builds and the logs, for one agent.
	Dir string
	// Address, Region and Provider are those of protocol.Hello.
	Address, Region, Provider string
	// Bind is that of runner.Options.
	Bind string
	// PingListen is where pings are answered, or empty for nowhere.
	PingListen string
	// PortLow and PortHigh bound, inclusively, the ports given to games.
	PortLow, PortHigh int
	// JSONLogs also writes each game's output as JSON lines.
	JSONLogs bool
	// FolderCache is that of runner.Options.
	FolderCache int64
	// MaxCPU and MaxMemory are shares. 0 means DefaultLimit, and 1 or more means no limit.
	MaxCPU, MaxMemory float64
	Version           string
	Log               *slog.Logger
}

type agent struct {
	Options
	hello   protocol.Hello
	logTail *logTail
	runner  *runner.Runner
	cache   *cache
	ledger  *ledger
	spares  *spares
	gauge   gauge
	tasks   sync.WaitGroup

	// orders is nil until the manager has given some.
	orders atomic.Pointer[protocol.Orders]
	report atomic.Pointer[protocol.Report]
	// changed wakes follow, and reported wakes the link's writer.
	changed, reported wakeup
	// stopping has the containers that are being stopped.
	stopping sync.Map
}

// wakeup wakes one goroutine. Calls of notify that it has not yet seen count as one.
type wakeup chan struct{}

func (w wakeup) notify() {
	select {
	case w <- struct{}{}:
	default:
	}
}

// Run acts as a host until ctx ends, when it returns nil and leaves the games running.
// If the host is revoked, it stops them and returns ErrRevoked.
func Run(ctx context.Context, o Options) error {
	if err := o.normalize(); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(o.Dir, "agent.lock"))
	if locked, err := lock.TryLock(); err != nil {
		return fmt.Errorf("lock %s: %w; give --dir a folder that this user can write to", o.Dir, err)
	} else if !locked {
		return temporary{fmt.Errorf("another agent is using %s; "+
			"stop it, or give this one its own --dir and --ports", o.Dir)}
	}
	defer lock.Close()
	a, err := open(o)
	if err != nil {
		return temporary{err} // The disk may be full, or the address of --bind not yet up.
	}
	if o.PingListen != "" {
		port, stop, err := servePings(o.PingListen)
		if err != nil {
			return temporary{err}
		}
		defer stop()
		a.hello.PingPort = port
	}
	if err = a.run(ctx); !errors.Is(err, ErrRevoked) {
		return err
	}
	if failed := a.stopAll(ctx); failed != nil {
		return fmt.Errorf("%w, and not all of its games could be stopped: %w", err, failed)
	}
	return fmt.Errorf("%w, so its games were stopped; "+
		"have an admin activate it, or make a token with `worldtree token --role host --sub NAME`", err)
}

func (o *Options) normalize() (err error) {
	o.URL = strings.TrimRight(strings.TrimSpace(o.URL), "/")
	o.MaxCPU, o.MaxMemory = cmp.Or(o.MaxCPU, DefaultLimit), cmp.Or(o.MaxMemory, DefaultLimit)
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	if err := client.CheckURL(o.URL); err != nil {
		return err
	}
	if o.Token, err = uplink.CleanToken(o.Token, "host"); err != nil {
		return err
	}
	if o.Dir == "" {
		return errors.New("a host needs a folder; give --dir")
	}
	if o.Dir, err = filepath.Abs(o.Dir); err == nil {
		err = os.MkdirAll(o.Dir, 0o700)
	}
	if err != nil {
		return fmt.Errorf("%w; give --dir a folder that this user can write to", err)
	}
	return nil
}

func open(o Options) (a *agent, err error) {
	a = &agent{Options: o, logTail: &logTail{}, changed: make(wakeup, 1), reported: make(wakeup, 1)}
	a.Log = slog.New(slog.NewMultiHandler(o.Log.Handler(), slog.NewTextHandler(a.logTail, nil)))
	a.hello = protocol.Hello{
		Provider: o.Provider, Region: o.Region, Address: o.Address,
		Version: cmp.Or(o.Version, "(devel)"), Platform: runtime.GOOS + "/" + runtime.GOARCH,
	}
	a.gauge = gauge{maxCPU: o.MaxCPU, maxMemory: o.MaxMemory}
	if a.cache, err = openCache(o.Dir, a.Log, a.changed.notify); err != nil {
		return nil, err
	}
	if a.ledger, err = openLedger(o.Dir); err != nil {
		return nil, err
	}
	// The folder is this agent's alone, and the ledger knows whose its games are.
	a.runner, err = runner.New(runner.Options{
		Installation: "host", Dir: o.Dir, Host: cmp.Or(o.Address, "0.0.0.0"), Bind: o.Bind,
		PortLow: o.PortLow, PortHigh: o.PortHigh, Unpacked: a.cache.folder,
		JSONLogs: o.JSONLogs, FolderCache: o.FolderCache,
	})
	a.spares = &spares{runner: a.runner, asked: make(wakeup, 1), changed: a.changed}
	return a, err
}

func (a *agent) run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer a.cache.pulls.Wait()
	defer a.tasks.Wait()
	defer cancel()
	a.gauge.sample()
	if err := a.step(ctx); err != nil && ctx.Err() == nil {
		return temporary{err}
	}
	a.tasks.Go(func() { a.runner.Watch(ctx, func(providers.Hint) { a.changed.notify() }) })
	a.tasks.Go(func() { a.spares.keep(ctx) })
	a.tasks.Go(func() { a.follow(ctx) })
	return a.stayLinked(ctx)
}

func (a *agent) stopAll(ctx context.Context) error {
	failed := a.runner.Prepare(ctx, nil)
	list, err := a.runner.List(ctx)
	outcomes := make(chan error)
	for _, c := range list {
		go func() { outcomes <- a.runner.Stop(ctx, c.ProviderID, stopGrace) }()
	}
	for range list {
		failed = errors.Join(failed, <-outcomes)
	}
	return errors.Join(failed, err)
}
