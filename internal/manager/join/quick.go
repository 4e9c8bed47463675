package join

import (
	"cmp"
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/manager/catalog"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// ErrUnsuitable from Try says that the world is not for this quick play, and that nothing was changed.
var ErrUnsuitable = errors.New("the world has no room, or is not open")

// Quick is what a quick play asks of a world.
type Quick struct {
	Profile, Mode string
	// Returning takes the world only if the caller has a seat or a place in it.
	Returning bool
	// Until, if it is set, ends the wait once it holds for the reason of the wait.
	Until func(reason string) bool

	given bool
}

// Group returns whom a request would seat in a world of a profile, the leader first.
func (j *Joiner) Group(ctx context.Context, r Request, profile world.Profile) ([]string, error) {
	message, err := j.store.MaintenanceOf(ctx, profile.Name)
	if r.heldBy(message) {
		return nil, catalog.InMaintenance(message)
	}
	if err = cmp.Or(err, r.check(), j.readParty(ctx, &r)); err == nil && profile.Realm != "" {
		names := make([]string, len(r.players()))
		names[0] = r.Character
		_, err = j.findCharacters(ctx, db.CharactersForParams{
			Realm: profile.Realm, ProxyID: uuid.Nil.String(), Players: r.players(), Names: names,
		})
	}
	return r.players(), err
}

// Try is Join for a world that is open to all and can hold the players, with those who wait. It is not counted.
// given says that somebody else, such as their party's leader, got them the seat or place.
func (j *Joiner) Try(ctx context.Context, r Request, q Quick) (joined wire.Joined, given bool, err error) {
	r.quick = &q
	result, err := j.join(ctx, &r)
	return result.Joined(), q.given, err
}

func (q *Quick) suits(e *catalog.Entry) bool {
	return e.Profile.Name == q.Profile && e.Mode == q.Mode && e.OpenToQuickPlay
}

func (q *Quick) limit(e *catalog.Entry, ask *seats.Request) {
	first := e.Profile.FirstArea()
	ask.Most, ask.Returning = first.MaxPlayers*first.MaxShards, q.Returning
	if e.MaxPlayers > 0 {
		ask.Most = min(ask.Most, e.MaxPlayers)
	}
}

// errEnough ends a wait early. The answer that comes with it stands.
var errEnough = errors.New("waited enough")

// enough notes an answer to a quick play, and reports whether it ends the wait.
func (r *Request) enough(answer seats.Answer) bool {
	if r.quick == nil {
		return false
	}
	r.quick.given = answer.By != "" && answer.By != r.By.ID
	return !r.quick.given && r.quick.Until != nil && answer.Status == wire.StatusQueued && r.quick.Until(answer.Reason)
}
