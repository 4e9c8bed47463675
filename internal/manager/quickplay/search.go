package quickplay

import (
	"context"
	"errors"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/manager/catalog"
	"github.com/worldtree/worldtree/internal/manager/join"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// maxRounds bounds the search of a player whom a rush keeps beating to the seats.
const maxRounds = 64

var errNone = errors.New("no world took the players")

// search is one quick play under way.
type search struct {
	*Matcher
	Request
	profile world.Profile
	players []string
	// held is the world in which the caller may have a seat or a place, and tried those not to ask again.
	held  string
	tried []string
	// given says that the place is their party's, which only its leader moves.
	given bool
}

// place returns to the seat or place that the caller has, or else finds one.
func (s *search) place(ctx context.Context) (wire.QuickPlayed, error) {
	if s.held != "" {
		if played, err := s.try(ctx, s.held, 0, join.Quick{Returning: true}); !errors.Is(err, errNone) {
			return played, err
		}
		s.tried = []string{} // it may still be the best for a newcomer
	}
	return s.anywhere(ctx)
}

// anywhere is find for players who have no place, and will take any.
func (s *search) anywhere(ctx context.Context) (wire.QuickPlayed, error) {
	played, err := s.find(ctx, troubled)
	switch {
	case !errors.Is(err, errNone):
		return played, err
	case !s.mayCreate():
		return played, world.Refuse(wire.Forbidden,
			"no open world of profile %q has room, and players cannot create one; "+
				"try again later, or give the profile player_created: true", s.Profile)
	}
	return played, &world.Refusal{
		Code: wire.Unavailable, RetryAfter: retryEvery,
		Detail: "no open world has room, and no region can start another; try again shortly",
	}
}

func (s *search) mayCreate() bool { return s.profile.PlayerCreated || s.By.Staff() }

// find tries the worlds that are as near as a new one would be, and then makes one.
// If none can be made, it tries all down to the worst rank.
func (s *search) find(ctx context.Context, worst float64) (wire.QuickPlayed, error) {
	for range maxRounds {
		rank, err := s.rank(ctx)
		if err != nil {
			return wire.QuickPlayed{}, err
		}
		region, room := rank.best()
		limit, create := worst, room && s.mayCreate()
		if create {
			limit = rank.ofRegion(region)
		}
		worlds, err := s.untried(ctx, s.store.Queries, rank, limit)
		if err == nil && len(worlds) == 0 {
			if !create {
				break
			}
			worlds, err = s.create(ctx, rank, region)
		}
		if err != nil {
			return wire.QuickPlayed{}, err
		}
		for _, w := range worlds {
			if played, err := s.try(ctx, w.ID, 0, join.Quick{}); !errors.Is(err, errNone) {
				return played, err
			}
		}
	}
	return wire.QuickPlayed{}, errNone
}

func (s *search) rank(ctx context.Context) (ranking, error) {
	room, err := s.regions.withRoom(ctx, s.profile.Build)
	if err != nil {
		return ranking{}, err
	}
	troubles, err := s.store.QuickTroubles(ctx, s.Profile)
	return newRanking(s.Pings, room, troubles), err
}

func (s *search) untried(ctx context.Context, q *db.Queries, rank ranking, worst float64) ([]db.QuickWorldsRow, error) {
	first := s.profile.FirstArea()
	worlds, err := q.QuickWorlds(ctx, db.QuickWorldsParams{
		Profile: s.Profile, Mode: s.Mode, Players: s.players, Tried: s.tried,
		FirstArea: first.Name, Seats: first.MaxPlayers * first.MaxShards,
	})
	return rank.within(worlds, worst), err
}

// create returns a new world, or those that others have made since the last look.
func (s *search) create(ctx context.Context, rank ranking, region string) (worlds []db.QuickWorldsRow, err error) {
	creation := catalog.Creation{NewProxy: wire.NewProxy{Mode: s.Mode, Region: region}, By: s.By, Address: s.Address}
	id, err := s.catalog.CreateQuick(ctx, creation, s.profile, func(q *db.Queries) (needed bool, err error) {
		worlds, err = s.untried(ctx, q, rank, rank.ofRegion(region))
		return len(worlds) == 0, err
	})
	if id != "" {
		worlds = []db.QuickWorldsRow{{ID: id, Region: region}}
	}
	return worlds, err
}

func (s *search) joining(id string, wait time.Duration) join.Request {
	how := wire.Join{Party: s.Party, Character: s.Character}
	return join.Request{Join: how, By: s.By, Address: s.Address, Proxy: id, Wait: wait}
}

// try asks one world, and returns errNone if that is not for these players.
func (s *search) try(ctx context.Context, id string, wait time.Duration, quick join.Quick) (wire.QuickPlayed, error) {
	s.tried = append(s.tried, id)
	quick.Profile, quick.Mode = s.Profile, s.Mode
	joined, given, err := s.joiner.Try(ctx, s.joining(id, wait), quick)
	code := world.CodeOf(err)
	if errors.Is(err, join.ErrUnsuitable) || code == wire.Banned || code == wire.PartyTooLarge || code == wire.NotFound {
		err = errNone
	}
	if err != nil {
		return wire.QuickPlayed{}, err
	}
	s.given = given
	ctx = context.WithoutCancel(ctx) // the seat is theirs, so a repeat must find it
	e, err := s.catalog.Lookup(ctx, id, time.Time{})
	if err != nil {
		return wire.QuickPlayed{}, err
	}
	return wire.QuickPlayed{Joined: joined, ProxyID: id, Region: e.Region}, s.hold(ctx, id)
}

// hold notes the players' world for their next call, and gives up what the caller had in another.
func (s *search) hold(ctx context.Context, id string) error {
	for _, player := range s.players {
		if err := s.seats.Remember(ctx, player, id); err != nil {
			return err
		}
	}
	if s.held != "" && s.held != id {
		s.log.Report(s.seats.Cancel(ctx, s.held, s.players...), "give up a place", "proxy", s.held)
	}
	s.held = id
	return nil
}
