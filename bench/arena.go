package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	arenaSettings = "providers: [{name: pool, kind: registry, region: here, callback_networks: [127.0.0.0/8]}]\n" +
		"shutdown: {spread: 0s}\n"
	// arenaBuild is the start of an arena's worlds.yaml.
	arenaBuild = "builds: [{name: game, registry: {attributes: {game: demo}}, ports: {game: 7777/udp}}]\n"
)

// arena is a manager whose games start at once: they are registered servers, and their links are held in this process.
type arena struct {
	*manager
	// play is what a game does, until ctx ends. By default it is the SDK's link, ready and idle.
	play func(ctx context.Context, a wire.Assignment) error

	pool       *pool
	callback   string
	registered int
}

func (r *rig) arena(ctx context.Context, worlds string) (*arena, error) {
	s, err := r.newStores(ctx)
	if err != nil {
		return nil, err
	}
	return r.arenaOn(ctx, s, worlds)
}

func (r *rig) arenaOn(ctx context.Context, s stores, worlds string) (*arena, error) {
	m, err := r.serveAt(ctx, s, site{settings: arenaSettings, worlds: arenaBuild + worlds, throwaway: true})
	if err != nil {
		return nil, err
	}
	a := &arena{manager: m, play: idle}
	playing, stop := context.WithCancel(ctx)
	var games sync.WaitGroup
	var failure error
	var once sync.Once
	callback := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		var body struct{ Payload wire.Assignment }
		if json.NewDecoder(req.Body).Decode(&body) != nil {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		games.Go(func() {
			if err := a.play(playing, body.Payload); err != nil && playing.Err() == nil {
				once.Do(func() { failure = fmt.Errorf("a game: %w", err) })
			}
		})
	}))
	r.Later(func() error {
		stop()
		a.Kill() // its worlds are thrown away with its stores
		callback.Close()
		games.Wait()
		return failure
	})
	token, err := a.tokens.Mint(auth.Registry, "bench", time.Hour)
	a.pool, a.callback = &pool{manager: a.manager, token: token}, callback.Listener.Addr().String()
	return a, err
}

func idle(ctx context.Context, assignment wire.Assignment) error {
	return linked(ctx, assignment, func(*game.Server) {})
}

// linked is idle, and hands its link to use.
func linked(ctx context.Context, assignment wire.Assignment, use func(*game.Server)) error {
	finish := func(s *game.Server, _ wire.Drain) { _ = s.Done(ctx, "drained") } // the deadline ends it otherwise
	server, err := game.Connect(ctx, assignment, game.Options{OnDrain: finish, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	defer server.Close()
	server.Ready()
	use(server)
	select {
	case <-ctx.Done():
	case <-server.Over():
	}
	return nil
}

// register adds so many servers to the pool.
func (a *arena) register(ctx context.Context, servers int) error {
	first := a.registered
	a.registered += servers
	return inParallel(servers, func(n int) error {
		_, err := a.pool.post(ctx, "", wire.Registration{
			Address: serverAddress(first + n), Priority: new(0), Timeout: new(3600),
			Attributes: map[string]string{"game": "demo"}, Callback: &wire.Callback{URL: a.callback},
		})
		return err
	})
}

// run creates always-on worlds of a profile, and returns their ids when each has so many instances ready.
func (a *arena) run(ctx context.Context, like wire.NewProxy, worlds, shards int) ([]string, error) {
	if err := a.register(ctx, worlds*shards); err != nil {
		return nil, err
	}
	ids := make([]string, worlds)
	like.Name, like.AlwaysOn = "Bench", true
	err := inParallel(worlds, func(n int) error {
		proxy, err := a.admin.CreateProxy(ctx, like)
		ids[n] = proxy.ID
		return err
	})
	if err != nil {
		return nil, err
	}
	for ready := 0; ready < a.registered; {
		if err := clock.Sleep(ctx, 500*time.Millisecond); err != nil {
			return nil, a.Explain(errors.Join(err, fmt.Errorf("%d of %d instances are ready", ready, a.registered)))
		}
		instances, err := client.Collect(a.admin.Instances(ctx, client.Filter{State: wire.Ready}), 0)
		if err != nil {
			return nil, err
		}
		ready = len(instances)
	}
	return ids, nil
}
