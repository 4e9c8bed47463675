package registry_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/providers/providertest"
	"github.com/worldtree/worldtree/providers/registry"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestMain(m *testing.M) { stores.Main(m) }

var (
	options = registry.Options{Name: "pool", Region: "eu", CallbackNetworks: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}}
	build   = providers.Build{Name: "game", Registry: &providers.Registry{}, Ports: map[string]providers.Port{"game": {Number: 7777, Protocol: "tcp"}}}
)

type rig struct {
	registry.Pool
	*registry.Provider
	t           *testing.T
	databaseURL string
}

func open(t *testing.T) rig {
	url := stores.Migrated(t)
	b, err := backend.Open(t.Context(), url, stores.Redis(t), &clock.Clock{}, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	t.Cleanup(b.Close)
	p := registry.New(b, options)
	return rig{registry.Pool{Backend: b, Providers: []*registry.Provider{p}}, p, t, url}
}

func (r rig) add(server wire.Registration) {
	r.t.Helper()
	_, err := r.Register(r.t.Context(), auth.Caller{ID: "fleet"}, server)
	require.NoError(r.t, err)
}

// serve registers a server whose callback is handle.
func (r rig) serve(priority int, handle http.HandlerFunc) (*httptest.Server, string) {
	s := httptest.NewServer(handle)
	r.t.Cleanup(s.Close)
	address := s.Listener.Addr().String()
	r.add(wire.Registration{Address: address, Priority: &priority, Callback: &wire.Callback{URL: address + "/allocate"}})
	return s, address
}

func (r rig) start(p providers.Provider, b providers.Build) (providers.Container, error) {
	return p.Start(r.t.Context(), uuid.NewString(), b, providers.Assignment{InstanceID: uuid.NewString(), Token: "link"})
}

// fleet is whoever starts the servers. Its games end when their claims do, as real ones do when their links close.
type fleet struct {
	rig
	assignments sync.Map // by address
}

func (f *fleet) spawn() {
	f.serve(0, func(_ http.ResponseWriter, r *http.Request) {
		var body struct{ Payload providers.Assignment }
		if json.NewDecoder(r.Body).Decode(&body) == nil {
			f.assignments.Store(r.Host, body.Payload)
		}
	})
}

type managed struct {
	*registry.Provider
	fleet *fleet
}

func addressOf(c providers.Container) string { return fmt.Sprintf("%s:%d", c.Host, c.Ports["game"]) }

func (m managed) Stop(ctx context.Context, providerID string, grace time.Duration) error {
	before, _ := m.List(ctx)
	err := m.Provider.Stop(ctx, providerID, grace)
	after, _ := m.List(ctx)
	for _, c := range before {
		if !slices.ContainsFunc(after, func(kept providers.Container) bool { return kept.ID == c.ID }) {
			m.fleet.assignments.Delete(addressOf(c))
			if m.fleet.t.Context().Err() == nil {
				m.fleet.spawn()
			}
		}
	}
	return err
}

func TestProvider(t *testing.T) {
	providertest.Run(t, func(t *testing.T, capacity int) providertest.Backend {
		fleets := map[string]*fleet{}
		find := func(c providers.Container) (*fleet, providers.Assignment, error) {
			for _, f := range fleets {
				if a, ok := f.assignments.Load(addressOf(c)); ok {
					return f, a.(providers.Assignment), nil
				}
			}
			return nil, providers.Assignment{}, errors.New("no game there")
		}
		return providertest.Backend{
			Build: build,
			Open: func(installation string) providers.Provider {
				if fleets[installation] == nil {
					fleets[installation] = &fleet{rig: open(t)}
					for range capacity {
						fleets[installation].spawn()
					}
				}
				return managed{registry.New(fleets[installation].Backend, options), fleets[installation]}
			},
			Reach: func(_ context.Context, c providers.Container) (providers.Assignment, error) {
				_, a, err := find(c)
				return a, err
			},
			// A registry sees a crash when the server's successor registers. The link sees the others.
			Crash: func(c providers.Container) error {
				f, _, err := find(c)
				if err == nil {
					f.assignments.Delete(addressOf(c))
					f.add(wire.Registration{Address: addressOf(c), Priority: new(0)})
				}
				return err
			},
		}
	})
}

func TestAnAssignmentReachesOneServer(t *testing.T) {
	r := open(t)
	var accepted atomic.Int32
	r.serve(0, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
	r.serve(1, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	_, good := r.serve(3, func(http.ResponseWriter, *http.Request) { accepted.Add(1) })
	dead, _ := r.serve(2, nil)

	for range 2 {
		_, err := r.start(r.Provider, build)
		require.ErrorIs(t, err, providers.ErrPassedOver)
	}
	require.Zero(t, accepted.Load())
	dead.Close()
	c, err := r.start(r.Provider, build)
	require.NoError(t, err)
	require.Equal(t, good, addressOf(c))
	_, err = r.start(r.Provider, build)
	require.ErrorIs(t, err, providers.ErrNoCapacity)
}

func TestCallbacksStayInTheirNetworks(t *testing.T) {
	r := open(t)
	var calls atomic.Int32
	_, address := r.serve(0, func(http.ResponseWriter, *http.Request) { calls.Add(1) })

	for _, networks := range [][]netip.Prefix{nil, {netip.MustParsePrefix("127.0.0.2/32")}} {
		narrow := registry.New(r.Backend, registry.Options{Name: options.Name, CallbackNetworks: networks})
		for _, url := range []string{address, strings.Replace(address, "127.0.0.1", "localhost", 1), strings.Replace(address, "127.0.0.1", "[::ffff:127.0.0.1]", 1)} {
			server := wire.Registration{Address: address, Priority: new(0), Callback: &wire.Callback{URL: url}}
			_, err := registry.Pool{Backend: r.Backend, Providers: []*registry.Provider{narrow}}.Register(t.Context(), auth.Caller{ID: "fleet"}, server)
			require.ErrorContains(t, err, "callback_networks")
			require.Equal(t, wire.Invalid, world.CodeOf(err))

			r.add(server) // while it was still allowed
			_, err = r.start(narrow, build)
			require.ErrorIs(t, err, providers.ErrNoCapacity)
		}
	}
	require.Zero(t, calls.Load())
}

func TestCallbacksAreBounded(t *testing.T) {
	t.Parallel()
	r := open(t)
	var followed atomic.Bool
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { followed.Store(true) }))
	defer elsewhere.Close()
	r.serve(0, http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP)
	r.serve(1, func(http.ResponseWriter, *http.Request) { <-t.Context().Done() })
	_, wordy := r.serve(2, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, "%q", strings.Repeat("a", 64<<10)) })

	got, err := r.Allocate(t.Context(), wire.Allocate{})
	require.NoError(t, err)
	require.Equal(t, wordy, got.Address)
	require.Nil(t, got.Payload)
	require.False(t, followed.Load())
}

func TestARefusedPayloadDoesNotEmptyThePool(t *testing.T) {
	r := open(t)
	for range 12 {
		r.serve(0, http.NotFound)
	}
	_, err := r.Allocate(t.Context(), wire.Allocate{})
	require.Equal(t, wire.NoCapacity, world.CodeOf(err))
	left, err := r.Servers(t.Context(), "", 100)
	require.NoError(t, err)
	require.Len(t, left, 2)
}

func TestRegionsAndRoom(t *testing.T) {
	r := open(t)
	duel := providers.Build{Registry: &providers.Registry{Attributes: map[string]string{"mode": "duel"}}}
	for i, region := range []string{"", "us", "us"} {
		r.add(wire.Registration{Address: fmt.Sprintf("127.0.0.1:%d", i+1), Priority: &i, Region: region, Attributes: duel.Registry.Attributes})
	}
	r.add(wire.Registration{Address: "127.0.0.1:4", Priority: new(0), Region: "asia"})
	r.add(wire.Registration{Address: "127.0.0.1:5", Priority: new(0), Region: "mars", Attributes: duel.Registry.Attributes, Timeout: new(1)})
	r.Backend.Clock.Advance(time.Second)

	regions, err := r.Regions(t.Context(), []providers.Build{duel})
	require.NoError(t, err)
	require.Equal(t, []wire.Region{{Name: "eu"}, {Name: "us"}}, regions)

	duel.Region = "us"
	c, err := r.start(r.Provider, duel)
	require.NoError(t, err)
	require.Equal(t, "127.0.0.1:2", addressOf(c))
	room, err := r.Room(t.Context(), []providers.Build{duel})
	require.NoError(t, err)
	require.Equal(t, providers.Room{Capacity: new(3), Spare: new(2)}, room)
}

// It counts rows, not time, and the better servers each match a part of the filter.
func TestAnAllocationReadsFewRows(t *testing.T) {
	r := open(t)
	want := map[string]string{"mode": "duel", "map": "keep"}
	for i := range 300 {
		attributes := []map[string]string{{"mode": "duel", "map": "moor"}, {"mode": "race", "map": "keep"}, want}[i%3]
		r.add(wire.Registration{Address: fmt.Sprintf("127.0.0.1:%d", i+1), Priority: new(i % 3), Attributes: attributes})
	}
	conn, err := pgx.Connect(t.Context(), r.databaseURL)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	var line string
	require.NoError(t, conn.QueryRow(t.Context(), `SELECT line FROM registry_lines GROUP BY line HAVING min(priority) = 2 LIMIT 1`).Scan(&line))

	const reads = `SELECT sum(seq_tup_read + idx_tup_fetch)::integer FROM pg_stat_xact_user_tables WHERE relname LIKE 'registry_%'`
	var before, after int
	var address string
	tx, err := conn.Begin(t.Context())
	require.NoError(t, err)
	require.NoError(t, tx.QueryRow(t.Context(), reads).Scan(&before))
	require.NoError(t, tx.QueryRow(t.Context(), `SELECT registry_take($1, $2, now())->>'address'`, []string{line}, want).Scan(&address))
	require.NoError(t, tx.QueryRow(t.Context(), reads).Scan(&after))
	require.Equal(t, "127.0.0.1:3", address)
	require.Positive(t, after-before)
	require.Less(t, after-before, 30)
}

func TestAPinnedTokenKeepsToItsRegionsAndItsOwnServers(t *testing.T) {
	r, ctx := open(t), t.Context()
	tokens, err := auth.New(strings.Repeat("s", 32))
	require.NoError(t, err)
	token, err := tokens.Mint(auth.Registry, "partner", time.Hour, "asia")
	require.NoError(t, err)
	partner, err := tokens.Verify(token)
	require.NoError(t, err)
	register := func(address, region string) error {
		_, err := r.Register(ctx, partner, wire.Registration{Address: address, Priority: new(1), Region: region})
		return err
	}
	const own, theirs = "127.0.0.1:7001", "127.0.0.1:7002"
	require.ErrorContains(t, register(own, "us"), `does not allow the region "us"`)
	require.ErrorContains(t, register(own, ""), `does not allow the region "eu"`, "the provider's default counts")
	require.NoError(t, register(own, "asia"))
	require.NoError(t, register(own, "asia"))
	require.NoError(t, r.Deregister(ctx, partner, own))

	r.add(wire.Registration{Address: theirs, Priority: new(0)})
	_, err = r.KeepAlive(ctx, partner, theirs, wire.KeepAlive{Timeout: new(1)})
	for _, err := range []error{err, r.Deregister(ctx, partner, theirs), register(theirs, "asia")} {
		require.Equal(t, wire.Forbidden, world.CodeOf(err))
	}
	_, err = r.start(r.Provider, build)
	require.NoError(t, err)
	require.Equal(t, wire.Forbidden, world.CodeOf(register(theirs, "asia")), "that would end their game")
}
