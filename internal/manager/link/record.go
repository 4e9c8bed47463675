package link

import (
	"encoding/json"

	"github.com/worldtree/worldtree/internal/infra/metrics"
	"github.com/worldtree/worldtree/internal/world"
)

// count records how a message ended, if it is an admission or a save.
func (h *Hub) count(kind string, err error) {
	switch kind {
	case "admit":
		h.metrics.Admissions.WithLabelValues(metrics.Outcome(err)).Inc()
	case "save":
		h.metrics.Saves.WithLabelValues(metrics.Outcome(err)).Inc()
	}
}

// failCounted is fail for an admission or a save.
func (s *session) failCounted(kind string, id json.RawMessage, err error) {
	s.count(kind, err)
	s.fail(id, err)
}

// leaveKind counts a leave as a save if it carries anything.
func leaveKind(data, position json.RawMessage) string {
	if world.NilIfNull(data) != nil || world.NilIfNull(position) != nil {
		return "save"
	}
	return "leave"
}

// ids are those of the instance, for the log.
func (s *session) ids() []any {
	i := &s.row.Instance
	return []any{"proxy", i.ProxyID, "collection", i.CollectionID, "instance", i.ID, "container", i.ContainerID}
}
