package link

import (
	"encoding/json"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/infra/socket"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func staleVisit(p wire.Part) error {
	return world.Refuse(wire.StaleVisit,
		"visit %d of %s is not open in this instance, so nothing was done; disconnect the player", p.Visit, p.Key)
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
		if s.fence.Realm != "" {
			played, err := s.store.CharacterLoad(s.open, s.fence.Realm, m.Key, which.Persona)
			return db.SaveGetRow{Revision: played.Revision, Data: played.Data}, err
		}
	}
	return s.store.SaveGet(s.open, which)
}

func (s *session) save(m wire.Write) error {
	p := m.Part()
	if err := world.CheckSave(&p); err != nil {
		return err
	}
	s.order(func() func() {
		var w *postgres.Written
		if p.Scope == wire.ScopePlayer {
			w = s.store.SavePlayer(s.fence, p, false)
		} else {
			w = s.store.SaveShared(s.fence, p.Scope, p.Key, p.Revision, p.Data)
		}
		return func() { s.saved(m.ID, p, w) }
	})
	return nil
}

func (s *session) saved(id json.RawMessage, p wire.Part, w *postgres.Written) {
	switch err := s.fenced(&w.Op, &w.Outcome); {
	case err != nil:
		s.failCounted("save", id, err)
	case w.Outcome == postgres.Stale:
		s.failCounted("save", id, staleVisit(p))
	case w.Outcome == postgres.Conflict:
		s.failCounted("save", id, world.SaveConflict(p.Revision, w.Revision))
	default:
		s.count("save", nil)
		s.reply(wire.Saved{Header: wire.Header{Type: "saved", ID: id}, Revision: w.Revision})
		if p.Scope != wire.ScopePlayer {
			s.Changed(s.row.Instance, p.Scope, p.Key, w.Revision)
		}
	}
}

// Changed tells the other shards of an instance's save: all of them for the world's, its zone's for a zone's.
// For a service's save, by has only its ProxyID.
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
