// Package worldtest gives a test the whole product in one call: real stores, one or more replicas,
// and games that the test scripts by hand or that run by themselves.
//
// A test fails if a manager logs at the error level.
package worldtest

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/demo"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/manager"
	"github.com/worldtree/worldtree/internal/manager/reconcile"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/providers/memory"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Secret signs the callers' tokens.
const Secret = "a secret for tests, of at least 32 bytes"

// Main is stores.Main for a test binary that is also the demo game, when its first argument is "game".
func Main(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != "game" {
		stores.Main(m)
	} else if err := demo.Run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// World is one installation. It embeds its first replica, which games link to.
type World struct {
	*Replica
	// Clock is shared by all replicas. Move it with Advance.
	Clock *clock.Clock
	// Memory runs the games, unless Providers replaced it.
	Memory *memory.Provider
	// DB reaches the database directly, past any relay.
	DB *pgxpool.Pool
	// RedisURL reaches Redis directly.
	RedisURL string
	// DatabaseWire and RedisWire are set by Relayed.
	DatabaseWire, RedisWire *stores.Wire

	t       testing.TB
	options manager.Options
	relayed bool
	play    func(*Game) error
	tokens  *auth.Tokens
	logs    *logs

	mu       sync.Mutex
	replicas []*Replica
	games    []*Game
	taken    int
}

// New starts an installation that ends with the test, and applies worldsYAML unless that is empty.
// Guests may sign in, and link_timeout is so long that moving the clock fails no game.
func New(t testing.TB, worldsYAML string, options ...Option) *World {
	t.Helper()
	w := &World{t: t, Clock: &clock.Clock{}, play: (*Game).Idle, logs: &logs{}}
	w.Memory = memory.New(w.run)
	w.options = manager.Options{
		Secret: Secret, Config: config.Default(), Clock: w.Clock,
		Log:       slog.New(slog.NewTextHandler(w.logs, &slog.HandlerOptions{Level: slog.LevelDebug})),
		Providers: []reconcile.Provider{{Name: "memory", Provider: w.Memory}},
	}
	w.options.Config.Auth.Guests = true
	w.options.Config.LinkTimeout = wire.Duration(10_000 * time.Hour)
	for _, option := range options {
		option(w)
	}
	w.openStores()

	var err error
	w.tokens, err = auth.New(Secret)
	require.NoError(t, err)
	t.Cleanup(w.close)
	w.Replica = w.AddReplica()
	if worldsYAML != "" {
		w.Apply(worldsYAML)
	}
	return w
}

func (w *World) openStores() {
	databaseURL := stores.Migrated(w.t)
	if w.RedisURL == "" {
		w.RedisURL = stores.Redis(w.t)
	}
	var err error
	w.DB, err = pgxpool.New(context.Background(), databaseURL)
	require.NoError(w.t, err)
	w.t.Cleanup(w.DB.Close)

	w.options.DatabaseURL, w.options.RedisURL = databaseURL, w.RedisURL
	if w.relayed {
		w.DatabaseWire, w.RedisWire = stores.Relay(w.t, databaseURL), stores.Relay(w.t, w.RedisURL)
		w.options.DatabaseURL, w.options.RedisURL = w.DatabaseWire.URL, w.RedisWire.URL
	}
}

// Apply applies a worlds.yaml, which must be sound.
func (w *World) Apply(worldsYAML string) {
	w.t.Helper()
	_, err := w.Admin().Apply(w.t.Context(), "worlds.yaml", []byte(worldsYAML), false)
	require.NoError(w.t, err)
}

// Token returns a token for a role.
func (w *World) Token(role auth.Role, sub string) string {
	w.t.Helper()
	token, err := w.tokens.Mint(role, sub, time.Hour)
	require.NoError(w.t, err)
	return token
}

// Log returns all that the managers have logged.
func (w *World) Log() string { return w.logs.String() }

func (w *World) running() []*Replica {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.replicas), func(r *Replica) bool { return r.stop == nil })
}

func (w *World) close() {
	if w.relayed {
		w.DatabaseWire.Restore()
		w.RedisWire.Restore()
	}
	replicas := w.running()
	for _, r := range replicas {
		r.Stop()
	}
	if len(replicas) > 0 {
		if err := w.killAll(replicas[0].Server); err != nil {
			w.t.Errorf("could not stop the games: %v", err)
		}
	}
	for _, g := range w.Games() {
		g.Kill()
	}
	for _, r := range w.replicas {
		_ = r.listener.Close()
	}
	w.logs.judge(w.t)
}

// killAll is given a server that is closed. Registries and hosts cannot answer then,
// and their games are the test's to end.
func (w *World) killAll(s *manager.Server) (err error) {
	o := w.options
	o.Config.Providers = slices.DeleteFunc(slices.Clone(o.Config.Providers), func(p config.Provider) bool {
		return p.Kind == config.KindRegistry || p.Kind == config.KindHosts
	})
	if len(o.Config.Providers) < len(w.options.Config.Providers) {
		if s, err = manager.Open(context.Background(), o); err != nil {
			return err
		}
		defer s.Close()
	}
	return s.KillAll(context.Background())
}
