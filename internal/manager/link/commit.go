package link

import (
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func (s *session) commit(m wire.Commit) error {
	if err := world.CheckCommit(m); err != nil {
		return err
	}
	s.order(func() func() {
		c := s.store.Commit(s.fence, m.ID, m.Saves)
		return func() { s.committed(m, c) }
	})
	return nil
}

func (s *session) committed(m wire.Commit, c *postgres.Committed) {
	err := s.fenced(&c.Op, &c.Outcome)
	if err == nil && c.Outcome == postgres.Stale {
		err = world.InPart(c.Part-1, staleVisit(m.Saves[c.Part-1]))
	} else if err == nil && c.Outcome == postgres.Conflict {
		err = world.InPart(c.Part-1, world.SaveConflict(m.Saves[c.Part-1].Revision, c.Revisions[0]))
	}
	if err != nil {
		s.failCounted("save", m.ID, err)
		return
	}
	s.count("save", nil)
	s.reply(wire.Committed{Header: wire.Header{Type: "committed", ID: m.ID}, Revisions: c.Revisions})
	for n, p := range m.Saves {
		if p.Scope != wire.ScopePlayer {
			s.Changed(s.row.Instance, p.Scope, p.Key, c.Revisions[n])
		}
	}
}
