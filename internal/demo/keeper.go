package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"

	"github.com/worldtree/worldtree/internal/demo/protocol"
	"github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// zoneSave is the save of scope `zone` under the zone's name.
type zoneSave struct {
	Things []protocol.Thing `json:"things"`
}

// keeper saves a zone's things, which all its shards share. Players see only what is saved.
type keeper struct {
	server *game.Server
	room   *room
	log    *slog.Logger
	// lasting is false in a dungeon, whose things go with it.
	lasting bool

	revision int64
	things   things
}

func newKeeper(server *game.Server, r *room, log *slog.Logger) *keeper {
	return &keeper{server: server, room: r, log: log, lasting: r.start.Kind != protocol.Dungeon, things: things{}}
}

func (k *keeper) load(ctx context.Context) error {
	if !k.lasting {
		return nil
	}
	saved, err := k.server.Load(ctx, wire.ScopeZone, k.room.start.Zone)
	if err != nil {
		return fmt.Errorf("load zone %s: %w", k.room.start.Zone, err)
	}
	var zone zoneSave
	if saved.Revision > 0 {
		if err := json.Unmarshal(saved.Data, &zone); err != nil {
			return fmt.Errorf("the save of zone %s is not the demo's, and is left as it is: %w", k.room.start.Zone, err)
		}
	}
	loaded := make(things, len(zone.Things))
	for _, thing := range zone.Things {
		loaded[thing.Tile] = thing
	}
	k.keep(saved.Revision, loaded)
	return nil
}

func (k *keeper) keep(revision int64, t things) {
	k.revision, k.things = revision, t
	k.room.show(t)
}

// run saves edits until the room closes. Those that arrive during a save share the next.
// It returns an error if the link was given up with edits unsaved.
func (k *keeper) run(ctx context.Context, changes <-chan struct{}) (lost error) {
	for {
		var err error
		select {
		case <-changes:
			err = k.load(ctx)
		case first, open := <-k.room.edits:
			if !open {
				return lost
			}
			batch := []edit{first}
			for range len(k.room.edits) {
				batch = append(batch, <-k.room.edits)
			}
			if err = k.saveAndAnswer(ctx, batch); errors.Is(err, game.ErrClosed) {
				lost = err
			}
		}
		if err != nil {
			k.log.Warn("could not keep the zone's things", "error", err)
		}
	}
}

// saveAndAnswer saves a batch of edits, and answers each.
func (k *keeper) saveAndAnswer(ctx context.Context, batch []edit) error {
	answers, err := k.save(ctx, batch)
	for i, e := range batch {
		if err != nil {
			e.answer(refusal(protocol.Unavailable, "the change could not be saved; try again"))
		} else {
			e.answer(answers[i])
		}
	}
	return err
}

// save merges by playing the edits again on whatever another shard wrote.
func (k *keeper) save(ctx context.Context, batch []edit) ([]protocol.Event, error) {
	answers := make([]protocol.Event, len(batch))
	for {
		next := maps.Clone(k.things)
		for i, e := range batch {
			answers[i] = next.apply(e)
		}
		if !k.lasting || maps.Equal(next, k.things) {
			k.keep(k.revision, next)
			return answers, nil
		}
		zone := zoneSave{Things: next.list()}
		revision, err := k.server.Save(ctx, wire.ScopeZone, k.room.start.Zone, k.revision, zone)
		if err == nil {
			k.keep(revision, next)
			return answers, nil
		}
		if errors.Is(err, game.ErrConflict) {
			err = k.load(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
}
