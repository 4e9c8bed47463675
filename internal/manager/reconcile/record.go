package reconcile

import (
	"errors"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/world/plan"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// enqueueBackdate is how far into the past an enqueue sets its proxy's due time.
	// It does so by the database's clock, which is within skew of ours.
	enqueueBackdate = time.Minute
	skew            = 5 * time.Second
)

// countLag records how long a proxy waited for its pass.
func (l *Loop) countLag(lease db.Agenda, now time.Time) {
	lag := now.Sub(lease.DueAt)
	if lag > enqueueBackdate-skew {
		lag = max(lag-enqueueBackdate, 0)
	}
	if lease.DueAt.Unix() > 0 { // a proxy that was to be dropped has no time
		l.metrics.LoopLag.Observe(lag.Seconds())
	}
}

// zeroStarts begins a provider's series, so that a rate sees their first rise.
func (l *Loop) zeroStarts(p Provider) {
	for _, err := range []error{
		nil, providers.ErrNoCapacity, providers.ErrRefused, providers.ErrPassedOver, errors.ErrUnsupported,
	} {
		l.metrics.ContainerStarts.WithLabelValues(p.Name, startOutcome(err))
	}
}

func (l *Loop) countStart(p Provider, err error, took time.Duration) {
	l.metrics.ContainerStarts.WithLabelValues(p.Name, startOutcome(err)).Inc()
	l.metrics.ProviderStartTime.WithLabelValues(p.Name).Observe(took.Seconds())
}

func startOutcome(err error) string {
	switch {
	case err == nil:
		return "started"
	case errors.Is(err, providers.ErrNoCapacity):
		return "no_capacity"
	case errors.Is(err, providers.ErrRefused):
		return "refused"
	case errors.Is(err, providers.ErrPassedOver):
		return "passed_over"
	}
	return "failed"
}

func (l *Loop) countList(p Provider, err error) {
	up := 1.0
	if err != nil {
		up = 0
	}
	l.metrics.ProviderUp.WithLabelValues(p.Name).Set(up)
}

// record counts and logs what a committed plan has done.
func (l *Loop) record(v *view, p plan.Plan, done *applied) {
	log := l.log.With("proxy", v.proxy.ID, "collection", done.collectionID)
	l.metrics.InstanceStarts.Add(float64(len(p.Start)))
	ends := make(map[string]plan.End, len(p.End))
	for _, e := range p.End {
		ends[e.ID] = e
	}
	for _, i := range v.Instances {
		switch e, ended := ends[i.ID]; {
		case e.State == wire.Failed:
			phase := "running"
			if i.ReadyAt.IsZero() {
				phase = "starting"
			}
			l.metrics.InstanceFailures.WithLabelValues(phase).Inc()
			log.Warn("instance failed", "instance", i.ID, "container", i.ContainerID, "reason", e.Reason)
		case ended:
			log.Info("instance stopped", "instance", i.ID, "container", i.ContainerID, "reason", e.Reason)
		}
		if reason := done.unsavedEnds[i.ID]; reason != "" {
			l.log.ReportUnsaved(reason, "proxy", v.proxy.ID, "collection", done.collectionID,
				"instance", i.ID, "container", i.ContainerID)
		}
	}
	if done.stalled {
		l.metrics.RolloutStalls.Inc()
		log.Warn("a build's new revision does not start, so the last one that did is serving",
			"build", v.build.Name, "revision", v.build.Revision, "reason", p.Blame.Reason)
	}
	switch {
	case p.Open:
		l.metrics.Collections.WithLabelValues("started").Inc()
		log.Info("collection started")
	case p.Stop != nil:
		log.Info("collection stopping", "reason", p.Stop.Reason)
	case p.Archive:
		l.metrics.Collections.WithLabelValues("archived").Inc()
		if v.unsaved == "" {
			log.Info("collection archived")
		} else {
			log.Warn("collection archived", "saved", false, "reason", v.unsaved)
		}
	}
}
