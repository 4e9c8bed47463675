package link

import (
	"cmp"
	"fmt"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// RecordRefusal stores that a save was refused for good, if err says so, and returns the error to answer with.
// If storing fails it returns the store's error, so that the game tries again and no loss goes unrecorded.
func (h *Hub) RecordRefusal(instanceID, scope, key string, err error) error {
	if code := world.CodeOf(err); code != wire.TooLarge && code != wire.Invalid {
		return err
	}
	reason := fmt.Sprintf("the last save of %.10s %.100q was refused: %s", scope, key, world.AsRefusal(err).Detail)
	if world.CheckSaveKey(scope, key) != nil {
		scope, key = "", ""
	}
	return cmp.Or(h.store.RecordRefusedSave(instanceID, scope, key, world.Sanitize(reason)).Wait(), err)
}

// recordRejected counts a message that is refused before it reaches the lane, and records it if it carried a save.
// The read loop waits for that, which also keeps a flood of bad saves out of the lane.
func (s *session) recordRejected(kind string, m *frequent, err error) error {
	scope, key := m.Scope, m.Key
	if kind == "leave" {
		kind, scope, key = leaveKind(m.Data, m.Position), wire.ScopePlayer, m.Player
	}
	if kind == "save" {
		err = s.RecordRefusal(s.fence.InstanceID, scope, key, err)
	}
	s.reportInternal(err, "answer a game")
	s.count(kind, err)
	return err
}
