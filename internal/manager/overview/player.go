package overview

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	mostOpen, mostRecent = 200, 20
	// Redis keeps seats by proxy, so a search asks each that is awake.
	mostAsked  = 20_000
	askTimeout = 5 * time.Second
	// askers share their round trips, and are few enough to leave room in each for joins.
	askers = 64
)

// Find says where a player is, holds a seat or waits. Nothing is known of a player who never came.
func (o *Overview) Find(ctx context.Context, player string) (w wire.Whereabouts, err error) {
	if err := world.CheckRequired("player", player, world.MaxKey); err != nil {
		return w, err
	}
	w = wire.Whereabouts{Player: player, Seats: []wire.Standing{}, Waiting: []wire.Standing{}}
	// Seats are read before visits, so that a player who enters in between is not missed by both.
	if err = o.standings(ctx, &w); err != nil {
		return w, err
	}
	if w.Playing, err = o.stays(ctx, player, true, mostOpen); err != nil {
		return w, err
	}
	if w.Recent, err = o.stays(ctx, player, false, mostRecent); err != nil {
		return w, err
	}
	w.Party, err = o.parties.Of(ctx, player)
	return w, err
}

func (o *Overview) stays(ctx context.Context, player string, open bool, most int) ([]wire.Stay, error) {
	rows, err := o.store.Reader.VisitsOfPlayer(ctx, player, open, most)
	stays := make([]wire.Stay, len(rows))
	for i, row := range rows {
		stays[i] = wire.Stay{
			ProxyID: row.ProxyID, ProxyName: row.Name, CollectionID: row.CollectionID, InstanceID: row.InstanceID,
			Channel: world.Channel(row.Zone, row.Shard), Character: row.Persona,
			Visit: row.Number, Since: row.OpenedAt.UTC(),
		}
		if row.ClosedAt != nil {
			stays[i].Until = new(row.ClosedAt.UTC())
		}
	}
	return stays, err
}

func (o *Overview) standings(ctx context.Context, w *wire.Whereabouts) error {
	awake, err := o.store.Reader.ProxiesAwake(ctx, mostAsked)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	answers := make([]seats.Answer, len(awake))
	var next atomic.Int64
	var missed atomic.Bool
	var asking sync.WaitGroup
	for range min(askers, len(awake)) {
		asking.Go(func() {
			for i := int(next.Add(1)) - 1; i < len(awake); i = int(next.Add(1)) - 1 {
				found, err := o.seats.Status(ctx, awake[i].ID, w.Player)
				if err != nil {
					missed.Store(true)
					return
				}
				answers[i] = found[w.Player]
			}
		})
	}
	asking.Wait()

	w.Partial = missed.Load() || len(awake) == mostAsked
	for i, answer := range answers {
		j := answer.Joined(awake[i].ID)
		s := wire.Standing{
			ProxyID: awake[i].ID, ProxyName: awake[i].Name,
			InstanceID: j.InstanceID, Channel: j.Channel, ExpiresIn: j.ExpiresIn,
			Zone: answer.Zone, Position: j.Position, Reason: j.Reason, Detail: j.Detail,
		}
		switch j.Status {
		case wire.StatusReady:
			w.Seats = append(w.Seats, s)
		case wire.StatusQueued:
			w.Waiting = append(w.Waiting, s)
		}
	}
	return nil
}
