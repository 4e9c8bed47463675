// Package quickplay picks a world for a player by latency and fill, and makes one when there is none.
package quickplay

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/internal/manager/catalog"
	"github.com/worldtree/worldtree/internal/manager/join"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	maxPings = 256
	maxPing  = 60_000
	// retryEvery is how often a player who is stuck looks for another world.
	retryEvery = 2 * time.Second
)

// Matcher serves quick plays.
type Matcher struct {
	store   *postgres.Store
	seats   *seats.Seats
	log     backend.Log
	catalog *catalog.Catalog
	joiner  *join.Joiner
	regions *Regions
}

// New returns one replica's Matcher.
func New(b *backend.Backend, c *catalog.Catalog, joiner *join.Joiner, regions *Regions) *Matcher {
	return &Matcher{store: b.Store, seats: b.Seats, log: b.Log, catalog: c, joiner: joiner, regions: regions}
}

// Request is one call to quick play.
type Request struct {
	wire.QuickPlay
	By      auth.Caller
	Address string
	Wait    time.Duration
}

func (r Request) check() error {
	if len(r.Pings) > maxPings {
		return world.Invalid("pings", "names %d regions, and the limit is %d; send those of GET /v1/regions",
			len(r.Pings), maxPings)
	}
	for region, ping := range r.Pings {
		if err := world.CheckRequired("a region in pings", region, world.MaxName); err != nil {
			return err
		}
		if !(ping >= 0 && ping <= maxPing) { // which NaN is not
			return world.Invalid("pings", "gives %v for %q; give 0 to %d milliseconds, or leave the region out",
				ping, region, maxPing)
		}
	}
	return cmp.Or(
		world.CheckRequired("profile", r.Profile, world.MaxName), world.CheckText("mode", r.Mode, world.MaxName))
}

// Play holds a seat or a place in the best world. Repeating it keeps them.
func (m *Matcher) Play(ctx context.Context, r Request) (wire.QuickPlayed, error) {
	began := time.Now()
	s, err := m.begin(ctx, r)
	var played wire.QuickPlayed
	if err == nil {
		played, err = s.place(ctx)
	}
	answered := time.Since(began)
	if err == nil {
		played, err = s.await(ctx, played, began.Add(r.Wait))
	}
	if err == nil || ctx.Err() == nil { // a caller who hung up is no failure
		m.joiner.Count(played.Status, err, answered, time.Since(began))
	}
	return played, err
}

// begin refuses what no world could take, before one is made for it.
func (m *Matcher) begin(ctx context.Context, r Request) (*search, error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	profile, err := m.store.ProfileGet(ctx, r.Profile)
	if postgres.Missing(err) {
		return nil, world.Invalid("profile", "%q does not exist; each world in GET /v1/proxies names its own", r.Profile)
	} else if err != nil {
		return nil, err
	}
	r.Mode = cmp.Or(r.Mode, profile.Mode)
	s := &search{Matcher: m, Request: r, profile: profile, tried: []string{}}
	if s.players, err = m.joiner.Group(ctx, s.joining("", 0), profile); err != nil {
		return nil, err
	}
	if first := profile.FirstArea(); len(s.players) > first.MaxPlayers {
		return nil, join.TooLargeFor(first, len(s.players))
	}
	s.held, err = m.seats.Recall(ctx, r.By.ID)
	return s, err
}

// stuck reports whether a wait for this reason may have no end.
func stuck(reason string) bool {
	return reason == wire.ReasonFull || reason == wire.ReasonNoCapacity || reason == wire.ReasonStartFailed
}

// await waits for the seat, and moves players who are stuck to a world that can take them, if there is one.
func (s *search) await(ctx context.Context, played wire.QuickPlayed, deadline time.Time) (wire.QuickPlayed, error) {
	for played.Status == wire.StatusQueued {
		wait, quick := time.Until(deadline), join.Quick{Until: stuck}
		if stuck(played.Reason) && !s.given {
			better, err := s.find(ctx, nowhere)
			if err == nil {
				played = better
				continue
			}
			code := world.CodeOf(err)
			if !errors.Is(err, errNone) && code != wire.RateLimited && code != wire.Unavailable {
				return played, err
			}
			wait, quick = min(wait, retryEvery), join.Quick{}
		}
		if wait <= 0 || s.over(ctx) {
			break
		}
		var err error
		s.tried = []string{}
		if played, err = s.try(ctx, played.ProxyID, wait, quick); errors.Is(err, errNone) {
			played, err = s.anywhere(ctx) // the world has been closed to them meanwhile
		}
		if err != nil {
			return played, err
		}
	}
	return played, nil
}

func (s *search) over(ctx context.Context) bool {
	select {
	case <-s.joiner.Stopping:
		return true
	default:
		return ctx.Err() != nil
	}
}
