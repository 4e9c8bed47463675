// Package manager assembles one replica of `worldtree serve` from the packages below it.
package manager

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/infra/socket"
	"github.com/worldtree/worldtree/internal/infra/version"
	"github.com/worldtree/worldtree/internal/manager/api"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/internal/manager/reconcile"
	"github.com/worldtree/worldtree/internal/manager/restarts"
	"github.com/worldtree/worldtree/internal/manager/retention"
	"github.com/worldtree/worldtree/internal/manager/webhooks"
)

// Options is what a replica needs.
type Options struct {
	DatabaseURL, RedisURL, Secret string
	// AcceptedSecrets verify tokens as Secret does, and sign none.
	AcceptedSecrets []string
	// URL is where game servers reach the manager.
	URL    string
	Config config.Config
	Log    *slog.Logger
	// Clock is the machine's if it is nil.
	Clock *clock.Clock
	// Drivers open the custom providers of Config.
	Drivers Drivers
	// Providers are used after those of Config.
	Providers []reconcile.Provider
	// ForceStop, once closed, makes a replica that is stopping wait for no balancer and no caller.
	ForceStop <-chan struct{}
}

// restoreGrace is how long a restore may go on once its replica has begun to stop.
const restoreGrace = 10 * time.Second

// Server is one replica.
type Server struct {
	Backend *backend.Backend

	config   config.Config
	services api.Services
	routes   http.Handler
	hooks    *webhooks.Webhooks
	// private is the listener for metrics, or nil.
	private net.Listener
	leaving chan struct{}
	exit    *socket.Shutdown
	stop    context.CancelFunc
}

// Open migrates the database and prepares the providers. Nothing runs until Serve.
func Open(ctx context.Context, o Options) (_ *Server, err error) {
	if err := o.Drivers.check(o.Config.Providers); err != nil {
		return nil, err
	}
	tokens, err := auth.New(o.Secret, o.AcceptedSecrets...)
	if err != nil {
		return nil, err
	}
	s := &Server{config: o.Config, leaving: make(chan struct{})}
	s.exit = &socket.Shutdown{Spread: o.Config.Shutdown.Spread.Std(), Force: o.ForceStop}
	var serving context.Context
	serving, s.stop = context.WithCancel(socket.WithShutdown(context.Background(), s.exit))
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	if s.private, err = listenForMetrics(ctx, o.Config.MetricsListen); err != nil {
		return nil, err
	}
	o.Clock, o.Log = cmp.Or(o.Clock, &clock.Clock{}), cmp.Or(o.Log, slog.Default())
	b, err := backend.Open(ctx, o.DatabaseURL, o.RedisURL, o.Clock, o.Log)
	if err != nil {
		return nil, err
	}
	s.Backend = b
	warnOfSearch(ctx, b)
	if err := tokens.Trust(b.Clock.Now, b.Log.Logger, o.Config.Auth.Issuers...); err != nil {
		return nil, err
	}
	if s.hooks, err = webhooks.Open(ctx, b, o.Config.Webhooks); err != nil {
		return nil, err
	}
	configured, err := openProviders(ctx, b, o)
	if err != nil {
		return nil, err
	}
	o.URL, o.Providers = strings.TrimRight(o.URL, "/"), append(configured, o.Providers...)
	s.services = newServices(b, tokens, o, serving.Done())
	if err := s.services.Saves.StandDownEarlier(ctx); err != nil {
		return nil, err
	}

	restoring, endRestores := context.WithCancel(context.Background())
	context.AfterFunc(serving, func() { time.AfterFunc(restoreGrace, endRestores) })
	s.routes = api.New(b, s.services, api.Options{
		Config: o.Config, URL: o.URL, Version: version.String(),
		Serving: serving, Leaving: s.leaving, Restoring: restoring,
	})
	return s, nil
}

func warnOfSearch(ctx context.Context, b *backend.Backend) {
	faults, err := b.Store.CheckSearch(ctx)
	b.Log.Report(err, "check the search")
	for _, fault := range faults {
		b.Log.Warn("the search by name "+fault.Cause, "remedy", fault.Remedy)
	}
}

// Serve answers on the listener until ctx ends, and then hands its work to the other replicas. It stops no game.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	var background, loop sync.WaitGroup
	running, stopBackground := context.WithCancel(context.WithoutCancel(ctx))
	defer background.Wait()
	defer stopBackground()
	background.Go(func() { s.Backend.Run(running) })
	reconciling, stopLoop := context.WithCancel(running)
	loop.Go(func() { s.services.Loop.Run(reconciling) })
	background.Go(func() { s.services.Overview.Run(running) })
	background.Go(func() { s.services.Saves.Run(running) })
	background.Go(func() { s.services.Gateways.Run(running) })
	background.Go(func() { retention.Run(running, s.Backend, s.config.Retention) })
	background.Go(func() { retention.EndUnused(running, s.Backend, s.services.Catalog, s.config.Retention.Quickplay) })
	background.Go(func() { restarts.Run(running, s.Backend, s.services.Catalog, s.services.Collections) })
	background.Go(func() { s.services.Tokens.Run(running) })
	background.Go(func() { s.hooks.Run(running) })
	background.Go(func() { renewPlaces(running, s.Backend, s.services.Loop.Providers) })

	server, served := s.listen(listener)
	background.Go(func() { s.serveMetrics(running) })
	s.Backend.Log.Info("serving", "address", listener.Addr().String())

	var err error
	select {
	case err = <-served:
	case <-ctx.Done():
		s.leave(listener.Addr())
	}
	// The loop stops first: it needs the background work to release its leases and record the starts under way.
	stopLoop()
	err = errors.Join(err, s.finish(server))
	loop.Wait()
	s.Backend.Log.Info("stopped")
	return err
}

// Close ends the connections to the stores.
func (s *Server) Close() {
	s.stop()
	if s.private != nil {
		_ = s.private.Close() // Serve has, if it ran
	}
	if s.Backend != nil {
		s.Backend.Close()
	}
}
