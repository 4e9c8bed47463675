// Package join finds players a seat: it checks who may come, asks Redis, and waits.
package join

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/infra/metrics"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/internal/manager/catalog"
	"github.com/worldtree/worldtree/internal/manager/party"
	"github.com/worldtree/worldtree/internal/manager/quota"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Joiner serves joins.
type Joiner struct {
	store   *postgres.Store
	seats   *seats.Seats
	bus     *bus.Bus
	clock   *clock.Clock
	log     backend.Log
	metrics *metrics.Metrics
	agenda  *backend.Agenda
	catalog *catalog.Catalog
	parties *party.Parties
	quotas  *quota.Quotas
	Options
}

// Options is the rest of what a Joiner needs.
type Options struct {
	Passwords *auth.Passwords
	// Stopping is closed when the replica stops, which ends every wait.
	Stopping <-chan struct{}
	// Count is told of each join: how long its first answer took, and how long with its waiting.
	Count func(status string, err error, service, whole time.Duration)
}

// New returns one replica's Joiner.
func New(b *backend.Backend, c *catalog.Catalog, parties *party.Parties, quotas *quota.Quotas, o Options) *Joiner {
	return &Joiner{
		store: b.Store, seats: b.Seats, bus: b.Bus, clock: b.Clock, log: b.Log,
		metrics: b.Metrics, agenda: b.Agenda,
		catalog: c, parties: parties, quotas: quotas, Options: o,
	}
}

// Request is one call to join.
type Request struct {
	wire.Join
	By             auth.Caller
	Address, Proxy string
	Wait           time.Duration
	// Gateway says that a gateway joins for a client, whose grant stands in for the password.
	Gateway bool
	// Anonymous says that the client has no grant, so that By is no player.
	Anonymous bool

	// party is the one in whose name the join is made, if any, as last read.
	party *wire.Party
	// entry is the proxy as the join was last checked against it.
	entry *catalog.Entry
	// trip is set if the players travel here from another world.
	trip *Trip
	// quick is set by Try.
	quick *Quick
	began time.Time
	// service is how long its first answer took, if it waited after that.
	service time.Duration
}

// Result is what a join got.
type Result struct {
	seats.Answer
	proxyID string
	// named is the first of the players, if the caller named them.
	named string
}

// Joined is the result as its caller may see it.
func (r Result) Joined() wire.Joined {
	joined := r.Answer.Joined(r.proxyID)
	if r.named != "" && r.Status == wire.StatusReady {
		if joined.Tickets = r.Tickets; joined.Tickets == nil {
			joined.Tickets = map[string]string{r.named: r.Ticket}
		}
	}
	return joined
}

// Join holds a seat or a place in the queue. A refused join changes nothing and wakes nothing.
func (j *Joiner) Join(ctx context.Context, r Request) (Result, error) {
	result, err := j.join(ctx, &r)
	if err == nil || ctx.Err() == nil { // a caller who hung up is no failure
		whole := time.Since(r.began)
		j.Count(result.Status, err, cmp.Or(r.service, whole), whole)
	}
	return result, err
}

func (j *Joiner) join(ctx context.Context, r *Request) (result Result, err error) {
	r.began = time.Now()
	if err := r.check(); err != nil {
		return result, err
	}
	if result.proxyID, err = j.catalog.ID(ctx, r.Proxy); err != nil {
		return result, err
	}
	if len(r.Players) > 0 {
		result.named = r.leader()
	}
	result.Answer, err = j.seat(ctx, result.proxyID, r)
	if seconds, known := Waited(result.Ticket, j.clock.Now()); known && err == nil {
		j.metrics.TimeToSeat.Observe(seconds)
	}
	return result, err
}

func (j *Joiner) seat(ctx context.Context, id string, r *Request) (seats.Answer, error) {
	try := func() (seats.Answer, error) {
		build := func(e *catalog.Entry) (*seats.Request, error) { return j.request(ctx, e, r) }
		answer, err := j.attempt(ctx, id, j.withinQuota(r, j.seatsFor(r)), build)
		if world.CodeOf(err) == wire.PasswordRequired && !r.Party && r.Character == "" {
			answer, err = j.arrangedByOther(ctx, id, r.By.ID, err)
		}
		if err == nil {
			err = cmp.Or(j.grant(ctx, r), j.noteUnticketed(ctx, r, answer))
		}
		if r.service == 0 && answer.Status == wire.StatusQueued {
			r.service = time.Since(r.began)
		}
		if err == nil && r.enough(answer) {
			err = errEnough
		}
		return answer, err
	}
	for {
		answer, err := j.repeat(ctx, id, r.leader(), r.began.Add(r.Wait), try)
		if errors.Is(err, errEnough) {
			return answer, nil
		}
		// A member who left has cost the party its place. The others queue again.
		if !errors.Is(err, errCancelled) || !r.Party || r.party == nil || !j.parties.Changed(ctx, r.party, r.By.ID) {
			return answer, err
		}
	}
}

// GiveUp frees the places and held seats of the caller, or of the players that a service names.
func (j *Joiner) GiveUp(ctx context.Context, r Request) error {
	if err := r.check(); err != nil {
		return err
	}
	id, err := j.catalog.ID(ctx, r.Proxy)
	if err == nil {
		_, err = j.catalog.Lookup(ctx, id, time.Time{})
	}
	if err != nil {
		return err
	}
	return j.seats.Cancel(ctx, id, r.players()...)
}
