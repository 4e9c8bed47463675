package link

import (
	"cmp"
	"encoding/json"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/infra/socket"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// nilIfNull treats null as left out, so that an engine that writes every field wipes no player's save.
func nilIfNull(value json.RawMessage) []byte {
	if string(value) == "null" {
		return nil
	}
	return value
}

func checkPlayerSave(field string, who wire.Presence, data, position []byte) error {
	if who.Visit < 1 {
		return world.Invalid("visit", "is missing; give the one from `admitted`")
	}
	return cmp.Or(
		world.CheckRequired(field, who.Player, world.MaxKey),
		world.CheckSize("data", len(data), wire.MaxSave),
		world.CheckSize("position", len(position), world.MaxPosition),
	)
}

func staleVisit(who wire.Presence) error {
	return world.Refuse(wire.StaleVisit,
		"visit %d of %s is not open in this instance, so nothing was done; disconnect the player",
		who.Visit, who.Player)
}

// load runs as a step, so that it sees every save that was sent before it.
func (s *session) load(m wire.Load) error {
	if err := world.CheckSaveKey(m.Scope, m.Key); err != nil {
		return err
	}
	s.then(func() {
		row, err := s.find(m)
		if err != nil && !postgres.Missing(err) {
			s.fail(m.ID, err)
			return
		}
		s.reply(wire.Loaded{
			Header:   wire.Header{Type: "loaded", ID: m.ID},
			Revision: row.Revision, Data: row.Data, Size: row.Size, SHA256: row.Sha256,
		})
	})
	return nil
}

// find reads a save. A player's is that of the character whom they are playing here, else the default one's.
func (s *session) find(m wire.Load) (row db.SaveGetRow, err error) {
	which := db.SaveGetParams{ProxyID: s.fence.ProxyID, Scope: m.Scope, Key: m.Key}
	if m.Scope == wire.ScopePlayer {
		open, err := s.store.VisitsOpen(s.open, s.fence.InstanceID, []string{m.Key})
		if err != nil {
			return row, err
		}
		if len(open) > 0 {
			which.Persona = open[0].Persona
		}
	}
	return s.store.SaveGet(s.open, which)
}

func (s *session) save(m wire.Write) error {
	err := cmp.Or(world.CheckSaveKey(m.Scope, m.Key), world.CheckSize("data", len(m.Data), wire.MaxSave))
	if err != nil {
		return err
	}
	if m.Data == nil {
		return world.Invalid("data", "is missing; give any JSON")
	}
	who, position := wire.Presence{Player: m.Key, Visit: m.Visit}, nilIfNull(m.Position)
	if m.Scope == wire.ScopePlayer {
		if err := checkPlayerSave("key", who, m.Data, position); err != nil {
			return err
		}
	}
	s.order(func() func() {
		var w *postgres.Written
		if m.Scope == wire.ScopePlayer {
			w = s.store.SavePlayer(s.fence, who, m.Data, position, false)
		} else {
			w = s.store.SaveShared(s.fence, m.Scope, m.Key, m.Revision, m.Data)
		}
		return func() { s.saved(m, w) }
	})
	return nil
}

func (s *session) saved(m wire.Write, w *postgres.Written) {
	switch err := s.fenced(&w.Op, &w.Outcome); {
	case err != nil:
		s.failCounted("save", m.ID, err)
	case w.Outcome == postgres.Stale:
		s.failCounted("save", m.ID, staleVisit(wire.Presence{Player: m.Key, Visit: m.Visit}))
	case w.Outcome == postgres.Conflict:
		s.failCounted("save", m.ID, world.SaveConflict(m.Revision, w.Revision))
	default:
		s.count("save", nil)
		s.reply(wire.Saved{Header: wire.Header{Type: "saved", ID: m.ID}, Revision: w.Revision})
		if m.Scope != wire.ScopePlayer {
			s.Changed(s.row.Instance, m.Scope, m.Key, w.Revision)
		}
	}
}

// Changed tells the other shards of an instance's save: all of them for the world's, its zone's for a zone's.
func (h *Hub) Changed(by db.Instance, scope, key string, revision int64) {
	hint := bus.Hint{Kind: bus.Tell, Keys: []string{by.ProxyID}, Except: by.ID}
	hint.Message = socket.Encode(wire.Changed{
		Header: wire.Header{Type: "changed"}, Scope: scope, Key: key, Revision: revision,
	})
	if scope == wire.ScopeZone {
		hint.Zone = by.Zone
	}
	h.bus.Publish(hint)
}
