package link

import (
	"slices"
	"strings"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// cleanUnticketed checks what a roster says of players without tickets. The names are players' own words,
// so they are sanitized, not refused: a game whose heartbeats are refused would be taken for dead.
func cleanUnticketed(reported *wire.Unticketed) (*wire.Unticketed, error) {
	switch {
	case reported == nil:
		return &wire.Unticketed{}, nil
	case reported.Count < 0 || reported.Count > wire.MaxUnticketed:
		return nil, world.Invalid("unticketed.count", "is %d; it must be from 0 to %d",
			reported.Count, wire.MaxUnticketed)
	case len(reported.Names) > wire.MaxUnticketedNames:
		return nil, world.Invalid("unticketed.names", "lists %d; the limit is %d, and count may be higher",
			len(reported.Names), wire.MaxUnticketedNames)
	}
	clean := &wire.Unticketed{Count: reported.Count}
	for _, name := range reported.Names {
		letters := []rune(strings.TrimSpace(world.Sanitize(name)))
		if len(letters) > 0 && len(clean.Names) < clean.Count {
			clean.Names = append(clean.Names, string(letters[:min(len(letters), world.MaxName)]))
		}
	}
	slices.Sort(clean.Names)
	return clean, nil
}

// recordUnticketed records a report that differs from the last, and says whether it did. The caller has s.mu.
func (s *session) recordUnticketed(u *wire.Unticketed) bool {
	if s.row.Build.CountsConnections() {
		return false
	}
	if last := s.reported; last != nil && last.Count == u.Count && slices.Equal(last.Names, u.Names) {
		return false
	}
	s.reported = u
	recorded := s.store.RecordUnticketed(s.fence, *u)
	s.started()
	s.steps.Add(step{run: func() {
		if err := s.fenced(&recorded.Op, &recorded.Outcome); err != nil {
			s.reportInternal(err, "record the players without tickets")
			s.mu.Lock()
			s.reported = nil // the next heartbeat tries again
			s.mu.Unlock()
		} else if s.unticketed != u.Count {
			s.unticketed = u.Count
			s.occupancy.Refresh(s.fence.ProxyID)
			s.agenda.EnqueueAsync(s.fence.ProxyID)
		}
	}})
	return true
}
