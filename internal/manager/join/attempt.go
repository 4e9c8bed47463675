package join

import (
	"cmp"
	"context"
	"time"

	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/manager/catalog"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// requestBuilder checks a join against a proxy's entry, and builds the request for Redis.
type requestBuilder func(*catalog.Entry) (*seats.Request, error)

// seater runs the join's script.
type seater func(ctx context.Context, proxyID string, ask *seats.Request) (seats.Answer, error)

// attempt asks once. For a running world whose entry is cached, that is one script and no query.
func (j *Joiner) attempt(ctx context.Context, id string, seat seater, build requestBuilder) (seats.Answer, error) {
	began := time.Now()
	e, err := j.catalog.Lookup(ctx, id, time.Time{})
	for tries := 0; err == nil && tries < 5; tries++ {
		ask, refusal := build(e)
		if refusal == nil {
			answer, err := j.run(ctx, e, seat, ask)
			if err != nil || answer.Status != seats.Stale {
				return answer, err
			}
			e, err = j.catalog.Lookup(ctx, id, time.Now())
			if err != nil {
				return answer, err
			}
			continue
		}
		// A refusal never reaches the script, so nothing else would notice that its entry is out of date.
		code := world.CodeOf(refusal)
		if code == wire.RateLimited || code == wire.Unavailable || !e.Read.Before(began) {
			return seats.Answer{}, refusal
		}
		cached := e
		e, err = j.catalog.Lookup(ctx, id, began)
		if err == nil && e.Revision == cached.Revision && world.CodeOf(refusal) == wire.WrongPassword {
			return seats.Answer{}, refusal // one guess is counted once
		}
	}
	return seats.Answer{}, cmp.Or[error](err, &world.Refusal{
		Code: wire.Unavailable, Detail: "the world keeps being changed; try again shortly", RetryAfter: time.Second,
	})
}

func (j *Joiner) run(ctx context.Context, e *catalog.Entry, seat seater, ask *seats.Request) (seats.Answer, error) {
	answer, err := seat(ctx, e.ID, ask)
	// The script may answer that it needs a zone's description or the player's last area. It asks once for each.
	for err == nil && (answer.Status == seats.Where || answer.Status == seats.Describe) {
		if answer.Status == seats.Describe {
			ask.Describe(e.Profile, answer.Zone)
		} else if ask.Last, err = j.lastArea(ctx, e.ID, ask.Entry.Players[0]); err != nil {
			break
		}
		answer, err = seat(ctx, e.ID, ask)
	}
	switch {
	case err != nil:
		return answer, err
	case answer.Unseen:
		return answer, j.agenda.Enqueue(ctx, e.ID)
	}
	return answer, refusal(e, ask, answer)
}

func (j *Joiner) lastArea(ctx context.Context, proxyID string, who seats.Member) (*seats.Last, error) {
	row, err := j.store.LastArea(ctx, proxyID, who.ID, *cmp.Or(who.Character, new("")))
	if postgres.Missing(err) {
		err = nil
	}
	return &seats.Last{Zone: row.Area, Instance: *cmp.Or(row.InstanceID, new(""))}, err
}

// TooLargeFor refuses a group that no instance of a zone can hold.
func TooLargeFor(zone world.Zone, players int) error {
	return world.Refuse(wire.PartyTooLarge, "a group of %d cannot fit in zone %q, whose instances hold %d; split it",
		players, zone.Name, zone.MaxPlayers)
}

// refusal puts the script's refusals into words.
func refusal(e *catalog.Entry, ask *seats.Request, answer seats.Answer) error {
	switch answer.Status {
	case seats.Crowded:
		return ErrUnsuitable
	case seats.Private:
		return world.Refuse(wire.Forbidden, "%q is in a dungeon, which only their party may enter", ask.With)
	case seats.NotOpen:
		return notOpen(answer.Zone)
	case seats.TooLarge:
		zone, _ := e.Profile.Zone(answer.Zone)
		return TooLargeFor(zone, len(ask.Entry.Players))
	case seats.None:
		if !ask.NoQueue {
			return world.Refuse(wire.VersionMismatch, "zone %q still runs an earlier version than %q; "+
				"try again when it has emptied and changed", answer.Zone, ask.Entry.Version)
		}
		return world.Refuse(wire.VersionMismatch, "the world runs version %q, not %q; update the game",
			e.Build.Version, ask.Entry.Version)
	}
	return nil
}
