package overview

import (
	"context"
	"sync"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/metrics"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// readingLife bounds what scrapes can ask of PostgreSQL and the providers, however often they come.
	readingLife    = 5 * time.Second
	readingTimeout = 3 * time.Second
)

// reading is the whole installation, as a scrape last found it.
type reading struct {
	at      time.Time
	gauges  db.Gauge
	trouble db.TroubleNowRow
	loads   []wire.ProviderLoad
	err     error
}

type lastReading struct {
	sync.Mutex
	reading
}

// Measure gives a scrape this replica's joins, and the installation's gauges if they can be read.
func (o *Overview) Measure(s metrics.Scrape) {
	o.tally.measure(s)
	r := o.reading()
	s.Flag("installation_readable",
		"Whether this replica could read the other installation gauges, which are left out if not.", r.err == nil)
	if r.err != nil {
		return
	}
	s.Gauge("installation_players", "Players who are in a game.", r.gauges.Players)
	s.Gauge("installation_queued_players", "Players who wait for a seat.", r.gauges.Queued)
	s.Gauge("installation_proxies_running", "Worlds that are awake.", r.gauges.Proxies)
	s.Gauge("installation_proxies_due", "Worlds that wait for a pass of the loop.", r.trouble.Due)
	s.Gauge("installation_instances_unlinked", "Ready instances whose link is down.", r.trouble.Unlinked)
	for state, n := range map[wire.State]int{
		wire.Starting: r.gauges.Starting, wire.Ready: r.gauges.Ready, wire.Draining: r.gauges.Draining,
	} {
		s.Gauge("installation_instances", "Live instances.", n, "state", string(state))
	}
	for _, load := range r.loads {
		s.Gauge("installation_containers", "Containers that a provider runs for worlds.",
			load.Containers, "provider", load.Name)
		s.Gauge("installation_containers_waiting",
			"Containers that a provider could run, and for which none has had room.",
			load.Waiting, "provider", load.Name)
		if load.Capacity != nil {
			s.Gauge("installation_capacity", "The most containers that a provider could run, if it knows.",
				*load.Capacity, "provider", load.Name)
		}
		if load.Spare != nil {
			s.Gauge("installation_spares", "Containers that a provider has ready before they are asked for.",
				*load.Spare, "provider", load.Name)
		}
	}
}

func (o *Overview) reading() reading {
	o.last.Lock()
	defer o.last.Unlock()
	if o.clock.Now().Sub(o.last.at).Abs() >= readingLife {
		r := &o.last.reading
		r.err = o.read(r)
		r.at = o.clock.Now()
		o.log.Report(r.err, "read the gauges")
	}
	return o.last.reading
}

func (o *Overview) read(r *reading) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), readingTimeout)
	defer cancel()
	if r.gauges, err = o.store.Reader.GaugesNow(ctx); err != nil {
		return err
	}
	if r.trouble, err = o.store.Reader.TroubleNow(ctx, o.clock.Now()); err != nil {
		return err
	}
	r.loads, err = o.loads(ctx)
	return err
}

func (t *tally) measure(s metrics.Scrape) {
	for at, outcome := range [...]string{ready: "ready", queued: "queued", refused: "refused", failed: "failed"} {
		s.Counter("joins_total", "Joins and quick plays that were served.", t.all[at].Load(), "outcome", outcome)
	}
	// Prometheus gets a bucket to each doubling, from 128 µs to 8 s.
	const first, last = 3, 19
	var count uint64
	upTo := map[float64]uint64{}
	for i := range buckets {
		if doubling := i / perDoubling; i%perDoubling == 0 && doubling >= first && doubling <= last {
			upTo[float64(shortest<<doubling)/float64(time.Second)] = count
		}
		count += uint64(t.all[serviceTimes+i].Load())
	}
	s.Histogram("join_duration_seconds", "The time to a join's first answer, without its wait.",
		count, time.Duration(t.service.Load()).Seconds(), upTo)
}
