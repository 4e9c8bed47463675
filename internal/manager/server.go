// Package manager assembles one replica.
package manager

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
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
	"github.com/worldtree/worldtree/internal/manager/catalog"
	"github.com/worldtree/worldtree/internal/manager/collections"
	"github.com/worldtree/worldtree/internal/manager/events"
	"github.com/worldtree/worldtree/internal/manager/join"
	"github.com/worldtree/worldtree/internal/manager/link"
	"github.com/worldtree/worldtree/internal/manager/overview"
	"github.com/worldtree/worldtree/internal/manager/reconcile"
	"github.com/worldtree/worldtree/internal/manager/retention"
	"github.com/worldtree/worldtree/internal/manager/saves"
	"github.com/worldtree/worldtree/internal/manager/webhooks"
	"github.com/worldtree/worldtree/providers"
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
	// Providers are used after those of Config.
	Providers []reconcile.Provider
	// Hurry, once closed, makes a replica that is stopping wait for no balancer and no caller.
	Hurry <-chan struct{}
}

// Server is one replica.
type Server struct {
	Backend *backend.Backend

	api   *api.API
	hooks *webhooks.Webhooks
	heap  *heap
	// private is the listener for metrics, or nil.
	private net.Listener
	leaving chan struct{}
	exit    *socket.Exit
	stop    context.CancelFunc
}

// Open migrates the database and prepares the providers. Nothing runs until Serve.
func Open(ctx context.Context, o Options) (_ *Server, err error) {
	tokens, err := auth.New(o.Secret, o.AcceptedSecrets...)
	if err != nil {
		return nil, err
	}
	private, err := listenForMetrics(ctx, o.Config.MetricsListen)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil && private != nil {
			_ = private.Close()
		}
	}()
	b, err := backend.Open(ctx, o.DatabaseURL, o.RedisURL, cmp.Or(o.Clock, &clock.Clock{}), cmp.Or(o.Log, slog.Default()))
	if err != nil {
		return nil, err
	}
	faults, err := b.Store.CheckSearch(ctx)
	b.Report(err, "check the search")
	for _, fault := range faults {
		b.Log.Warn("the search by name "+fault.Cause, "remedy", fault.Remedy)
	}
	if err := tokens.Trust(b.Clock.Now, b.Log, o.Config.Auth.Issuers...); err != nil {
		b.Close()
		return nil, err
	}
	hooks, err := webhooks.Open(ctx, b, o.Config.Webhooks)
	if err != nil {
		b.Close()
		return nil, err
	}
	all, err := openProviders(ctx, b, o.Config.Providers)
	if err != nil {
		b.Close()
		return nil, err
	}
	all = append(all, o.Providers...)
	var regions []string
	for _, p := range all {
		if _, regional := p.Provider.(providers.Regional); regional {
			p.Region = "" // its servers may turn up in any
		}
		regions = append(regions, p.Region)
	}

	o.URL = strings.TrimRight(o.URL, "/")
	leaving, exit := make(chan struct{}), &socket.Exit{Spread: o.Config.Shutdown.Spread.Std(), Hurry: o.Hurry}
	serving, stop := context.WithCancel(socket.WithExit(context.Background(), exit))
	links, passwords := auth.NewLinks(b.Installation.LinkKey), auth.NewPasswords(o.Config.Limits, b.Clock.Now)
	a := &api.API{Backend: b, Config: o.Config, Tokens: tokens, Serving: serving, Leaving: leaving, Version: version.String()}
	a.Overview = &overview.Overview{Backend: b, Providers: described(all, o.Config.Providers)}
	a.Catalog = catalog.New(b, passwords, o.Config.Limits, regions)
	a.Joiner = &join.Joiner{Catalog: a.Catalog, Passwords: passwords, Stopping: serving.Done()}
	h := &heap{}
	a.Joiner.Count = func(status string, err error, service, whole time.Duration) {
		h.joins.Add(1)
		a.Overview.Count(status, err, service, whole)
	}
	a.Collections = &collections.Collections{Backend: b, Stopping: serving.Done()}
	a.Events = events.New(a.Collections, tokens)
	a.Links = &link.Hub{Backend: b, URL: o.URL, Joiner: a.Joiner, Links: links, LinkTimeout: o.Config.LinkTimeout.Std()}
	a.Loop = &reconcile.Loop{Backend: b, Providers: all, Links: links, URL: o.URL, LinkTimeout: o.Config.LinkTimeout.Std()}
	return &Server{Backend: b, api: a, hooks: hooks, heap: h, private: private, leaving: leaving, exit: exit, stop: stop}, nil
}

// described adds the kinds to the providers, of which the configured ones come first.
func described(all []reconcile.Provider, configured []config.Provider) []overview.Provider {
	list := make([]overview.Provider, len(all))
	for i, p := range all {
		list[i] = overview.Provider{Name: p.Name, Kind: "custom", Region: p.Region, Provider: p.Provider}
		if i < len(configured) {
			list[i].Kind = configured[i].Kind
		}
	}
	return list
}

// Serve answers on the listener until ctx ends, and then hands its work to the other replicas. It stops no game.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	var background, loop sync.WaitGroup
	running, halt := context.WithCancel(context.WithoutCancel(ctx))
	defer background.Wait()
	defer halt()
	s.heap.watch(running.Done())
	background.Go(func() { s.Backend.Run(running) })
	working, rest := context.WithCancel(running)
	loop.Go(func() { s.api.Loop.Run(working) })
	background.Go(func() { s.api.Overview.Run(running) })
	background.Go(func() { saves.New(s.api.Catalog, s.api.Config.Saves).Run(running) })
	background.Go(func() { retention.Run(running, s.Backend, s.api.Config.Retention) })
	background.Go(func() { retention.EndUnused(running, s.api.Catalog, s.api.Config.Retention.Quickplay) })
	background.Go(func() { s.api.Tokens.Run(running) })
	background.Go(func() { s.hooks.Run(running) })
	background.Go(func() { keepPlaces(running, s.Backend, s.api.Loop.Providers) })

	server, served := s.listen(listener)
	background.Go(func() { s.serveMetrics(running) })
	s.Backend.Log.Info("serving", "address", listener.Addr().String())

	var err error
	select {
	case err = <-served:
	case <-ctx.Done():
		s.leave(listener.Addr())
	}
	// Passes give their leases back and starts are recorded, while the bus and the probe still run.
	rest()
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
	s.Backend.Close()
}
