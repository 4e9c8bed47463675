package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/child"
	"github.com/worldtree/worldtree/providers/process"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	settings = `providers: [{name: local, kind: process, dir: run, host: 127.0.0.1, ports: 21000-21999}]`
	worlds   = `
builds: [{name: demo, command: [worldtree, demo], ports: {game: 7777/tcp}}]
profiles: [{name: demo, build: demo, idle: 10m, seat_hold: 10m,
   zones: [{name: commons, map: Meadow, max_players: 5000}]}]`
)

// manager is a `worldtree serve` that runs the demo game as processes.
type manager struct {
	*child.Child
	stores
	url, secret string
	admin       *client.Client
	tokens      *auth.Tokens
}

// site is how a manager is set up. With no listen it takes a free port on loopback.
type site struct {
	settings, worlds, listen, url string
	env                           []string
	// throwaway says that its games need not be archived at the end.
	throwaway bool
}

func (r *rig) serve(ctx context.Context, s stores) (*manager, error) {
	return r.serveAt(ctx, s, site{settings: settings, worlds: worlds})
}

// serveAfresh is serve on stores of its own.
func (r *rig) serveAfresh(ctx context.Context) (*manager, error) {
	return r.serveNew(ctx, site{settings: settings, worlds: worlds})
}

// serveNew is serveAt on stores of its own.
func (r *rig) serveNew(ctx context.Context, at site) (*manager, error) {
	s, err := r.newStores(ctx)
	if err != nil {
		return nil, err
	}
	return r.serveAt(ctx, s, at)
}

func (r *rig) serveAt(ctx context.Context, s stores, at site) (*manager, error) {
	secret, config := rand.Text()+rand.Text(), filepath.Join(r.dir, "worldtree.yaml")
	tokens, err := auth.New(secret)
	if err != nil {
		return nil, err
	}
	token, mintErr := tokens.Mint(auth.Admin, "bench", time.Hour)
	address, addressErr := freeAddress()
	if err := errors.Join(mintErr, addressErr, os.WriteFile(config, []byte(at.settings), 0o600)); err != nil {
		return nil, err
	}
	at.listen = cmp.Or(at.listen, address.String())
	m := &manager{
		stores: s, url: "http://" + at.listen, secret: secret, tokens: tokens,
		admin: client.New("http://"+at.listen, token),
	}
	r.Later(func() error { return r.killGames(context.WithoutCancel(ctx), s) })
	env := []string{
		"WORLDTREE_DATABASE_URL=" + s.database, "WORLDTREE_REDIS_URL=" + s.redis, "WORLDTREE_SECRET=" + secret,
	}
	if at.url != "" {
		env = append(env, "WORLDTREE_URL="+at.url)
	}
	if m.Child, err = r.spawn(append(env, at.env...), "serve", "--listen", at.listen, "--config", config); err != nil {
		return nil, err
	}
	if err := m.Await(ctx, m.admin.Ready); err != nil {
		return nil, err
	}
	if !at.throwaway {
		r.Later(func() error { return m.archiveAll(context.WithoutCancel(ctx)) })
	}
	_, err = m.admin.Apply(ctx, "bench", []byte(at.worlds), false)
	return m, err
}

// killGames stops the games that a broken manager has left, since they outlive it.
func (r *rig) killGames(ctx context.Context, s stores) error {
	if _, err := os.Stat(filepath.Join(r.dir, "run")); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	provider, err := r.provider(ctx, s)
	if err != nil {
		return err
	}
	games, err := provider.List(ctx)
	for _, game := range games {
		err = errors.Join(err, provider.Stop(ctx, game.ProviderID, 0))
	}
	return err
}

// provider opens the process provider that a manager with the default settings has.
func (r *rig) provider(ctx context.Context, s stores) (*process.Provider, error) {
	installation, err := s.installation(ctx)
	if err != nil {
		return nil, err
	}
	return process.New(process.Options{
		Installation: installation, Dir: filepath.Join(r.dir, "run"),
		Host: "127.0.0.1", PortLow: 21000, PortHigh: 21999,
	})
}

func (s stores) installation(ctx context.Context) (id string, err error) {
	err = s.queryRow(ctx, "SELECT id::text FROM installation", &id)
	return id, err
}

// newWorld creates a sleeping proxy.
func (m *manager) newWorld(ctx context.Context, password string) (string, error) {
	proxy, err := m.admin.CreateProxy(ctx, wire.NewProxy{Name: "Bench", Profile: "demo", Password: password})
	return proxy.ID, err
}

// join seats a player who has never been seen, and says how long the call took.
func (m *manager) join(ctx context.Context, proxy, password string) (time.Duration, error) {
	return m.joinWith(ctx, proxy, wire.Join{Password: password})
}

func (m *manager) joinWith(ctx context.Context, proxy string, join wire.Join) (time.Duration, error) {
	player, err := m.newPlayer()
	if err != nil {
		return 0, err
	}
	began := time.Now()
	_, err = m.seat(ctx, player, proxy, join)
	return time.Since(began), err
}

func (m *manager) newPlayer() (*client.Client, error) {
	token, err := m.tokens.Mint(auth.Player, rand.Text(), time.Hour)
	return m.admin.As(token), err
}

// seat makes one join, which must get a seat.
func (m *manager) seat(ctx context.Context, player *client.Client, proxy string, join wire.Join) (wire.Joined, error) {
	joined, err := player.Join(ctx, proxy, join, 20*time.Second)
	if err == nil && joined.Status != wire.StatusReady {
		err = fmt.Errorf("a join got no seat: %s %s", joined.Reason, joined.Detail)
	}
	if err != nil {
		return joined, m.Explain(err)
	}
	return joined, nil
}

// archive returns once a collection is archived, and fails unless it was saved.
func (m *manager) archive(ctx context.Context, id string) error {
	for {
		c, err := m.admin.Archive(ctx, id, wire.Stop{}, 20*time.Second)
		switch {
		case err != nil:
			return err
		case c.State != wire.Archived:
		case !c.Saved:
			return fmt.Errorf("a world was not saved: %s", c.UnsavedReason)
		default:
			return nil
		}
	}
}

// sleep archives a world's run.
func (m *manager) sleep(ctx context.Context, proxy string) error {
	p, err := m.admin.Proxy(ctx, proxy)
	if err != nil || p.CollectionID == nil {
		return errors.Join(err, errors.New("a world that should be awake is not"))
	}
	return m.archive(ctx, *p.CollectionID)
}

// archiveAll archives every collection, and returns when the games have gone.
func (m *manager) archiveAll(ctx context.Context) error {
	return m.Await(ctx, func(ctx context.Context) error {
		for c, err := range m.admin.Collections(ctx, client.Filter{}) {
			if err == nil && c.State != wire.Archived {
				// A place in the queue would wake the world again, unless it has ended.
				err = errors.Join(m.admin.EndProxy(ctx, c.ProxyID), errors.New("a collection is still live"))
			}
			if err != nil {
				return err
			}
		}
		for c, err := range m.admin.Containers(ctx, client.Filter{}) {
			if err != nil || c.State != wire.Gone {
				return errors.Join(err, errors.New("a game may still run"))
			}
		}
		return nil
	})
}
