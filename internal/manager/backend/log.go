package backend

import (
	"log/slog"

	"github.com/worldtree/worldtree/internal/infra/metrics"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Log is the replica's logger, with the reports that are also counted.
type Log struct {
	*slog.Logger
	metrics *metrics.Metrics
}

// ReportUnsaved counts and logs an instance that has ended without its last save, if reason says that it has.
func (l Log) ReportUnsaved(reason string, ids ...any) {
	if reason != "" {
		l.metrics.InstancesUnsaved.Inc()
		l.Warn("instance ended unsaved", append(ids, "saved", false, "reason", reason)...)
	}
}

// Report logs the failure of work that nobody waits for. An outage is logged once, by the probe.
func (l Log) Report(err error, doing string, attrs ...any) {
	switch world.CodeOf(err) {
	case "":
	case wire.Unavailable:
		l.Debug("could not "+doing, append(attrs, "error", err)...)
	default:
		l.metrics.Errors.Inc()
		l.Error("could not "+doing, append(attrs, "error", err)...)
	}
}
