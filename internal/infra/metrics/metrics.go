// Package metrics is what one replica tells Prometheus. No label takes a user's text, or an id.
package metrics

import (
	"cmp"
	"net/http"
	"net/http/pprof"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const prefix = "worldtree_"

// OK is the outcome of what was not refused.
const OK = "ok"

var (
	// quick is for the manager's own work, and slow for what waits on a game or a queue.
	quick = []float64{.001, .005, .025, .1, .25, 1, 2.5, 5, 15}
	slow  = []float64{.01, .1, .5, 1, 2.5, 5, 10, 20, 30, 60, 120, 300, 900, 3600}
)

// Metrics is what is counted as it happens. What is known anyway is read at a scrape: see Collect.
type Metrics struct {
	Requests, Admissions, Saves                             *prometheus.CounterVec
	Collections, ContainerStarts, InstanceFailures          *prometheus.CounterVec
	InstanceStarts, InstancesUnsaved, RolloutStalls, Errors prometheus.Counter
	MessagesDropped                                         prometheus.Counter

	RequestTime, ProviderStartTime                                *prometheus.HistogramVec
	TimeToSeat, TimeToEnter, InstanceStartTime, LoopLag, LoopPass prometheus.Histogram

	ProviderUp *prometheus.GaugeVec
	Links      prometheus.Gauge

	GatewayBytes, GatewayRequests, GatewayDrops *prometheus.CounterVec
	Gateways, GatewayConnections                prometheus.Gauge

	registry *prometheus.Registry
}

// New returns metrics that are all at zero.
func New() *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector())
	m.registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	m.Requests = m.counters("requests_total",
		"Calls to the API, by route, and by ok or the refusal's code.", "route", "outcome")
	m.RequestTime = m.histograms("request_duration_seconds",
		"The time to answer a call other than a join.", quick, "route")
	m.TimeToSeat = m.histogram("time_to_seat_seconds",
		"From a player's first call to join to the answer with their seat.", slow)
	m.TimeToEnter = m.histogram("time_to_enter_seconds",
		"From a player's first call to join to their admission by the game.", slow)

	m.Links = m.gauges("links", "Games that are linked to this replica.").WithLabelValues()
	m.Admissions = m.counters("admissions_total",
		"Tickets that games presented, by ok or the refusal's code.", "outcome")
	m.Saves = m.counters("saves_total", "Saves that games sent, by ok or the refusal's code.", "outcome")
	m.MessagesDropped = m.counter("messages_dropped_total", "Messages that a subscriber lost, since it was behind.")

	m.Collections = m.counters("collections_total", "Worlds that woke (started) or fell asleep (archived).", "event")
	m.InstanceStarts = m.counter("instance_starts_total", "Instances that were created.")
	m.InstanceStartTime = m.histogram("instance_start_duration_seconds",
		"From an instance's creation until it is ready.", slow)
	m.InstanceFailures = m.counters("instance_failures_total",
		"Instances that failed, while starting or once running.", "phase")
	m.InstancesUnsaved = m.counter("instances_unsaved_total", "Instances that ended without their last save.")
	m.RolloutStalls = m.counter("rollout_stalls_total",
		"Revisions of a build that were given up, since they do not start.")

	m.ContainerStarts = m.counters("container_starts_total",
		"Containers that were offered to a provider, by its answer.", "provider", "outcome")
	m.ProviderStartTime = m.histograms("provider_start_duration_seconds",
		"How long a provider took to answer a start.", slow[:10], "provider")
	m.ProviderUp = m.gauges("provider_up",
		"Whether the provider last listed its containers to this replica.", "provider")

	m.Gateways = m.gauges("gateways", "Gateways that are linked to this replica.").WithLabelValues()
	m.GatewayConnections = m.gauges("gateway_connections",
		"Connections that those gateways relay, or hold while a world wakes.").WithLabelValues()
	m.GatewayBytes = m.counters("gateway_bytes_total",
		"Bytes that they relayed from players (in) and to them (out).", "direction")
	m.GatewayRequests = m.counters("gateway_requests_total",
		"Clients that they asked to connect, by ok or the refusal's code.", "outcome")
	m.GatewayDrops = m.counters("gateway_drops_total", "Clients that they turned away by themselves.", "reason")

	m.LoopLag = m.histogram("loop_lag_seconds", "From when a proxy fell due until a pass took it.", quick)
	m.LoopPass = m.histogram("loop_pass_duration_seconds", "How long a pass over one proxy took.", quick)
	m.Errors = m.counter("errors_total", "Faults of the manager's own. Each is logged at the level ERROR.")

	// A rate misses the first rise of a series that did not begin at zero.
	for _, outcome := range []string{OK, string(wire.Unavailable), string(wire.Internal)} {
		m.Admissions.WithLabelValues(outcome)
		m.Saves.WithLabelValues(outcome)
		m.GatewayRequests.WithLabelValues(outcome)
	}
	m.GatewayBytes.WithLabelValues("in")
	m.GatewayBytes.WithLabelValues("out")
	m.Collections.WithLabelValues("started")
	m.Collections.WithLabelValues("archived")
	m.InstanceFailures.WithLabelValues("starting")
	m.InstanceFailures.WithLabelValues("running")
	return m
}

// Outcome is OK, or the code of a refusal.
func Outcome(err error) string { return cmp.Or(string(world.CodeOf(err)), OK) }

// Successes returns a function that counts a route's successes, with no lock or allocation after the first.
func (m *Metrics) Successes(route string) func() {
	counter := sync.OnceValue(func() prometheus.Counter { return m.Requests.WithLabelValues(route, OK) })
	return func() { counter().Inc() }
}

// Handler serves /metrics and /debug/pprof, to anybody.
func (m *Metrics) Handler() http.Handler {
	mux := http.NewServeMux()
	// A compressor would take more memory than all the metrics do.
	options := promhttp.HandlerOpts{DisableCompression: true, MaxRequestsInFlight: 16}
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, options))
	mux.HandleFunc("GET /debug/pprof/", pprof.Index)
	mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	return mux
}

func (m *Metrics) counters(name, help string, labels ...string) *prometheus.CounterVec {
	return register(m, prometheus.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels))
}

func (m *Metrics) counter(name, help string) prometheus.Counter {
	return m.counters(name, help).WithLabelValues()
}

func (m *Metrics) gauges(name, help string, labels ...string) *prometheus.GaugeVec {
	return register(m, prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: prefix + name, Help: help}, labels))
}

func (m *Metrics) histograms(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
	options := prometheus.HistogramOpts{Name: prefix + name, Help: help, Buckets: buckets}
	return register(m, prometheus.NewHistogramVec(options, labels))
}

func (m *Metrics) histogram(name, help string, buckets []float64) prometheus.Histogram {
	options := prometheus.HistogramOpts{Name: prefix + name, Help: help, Buckets: buckets}
	return register(m, prometheus.NewHistogram(options))
}

func register[C prometheus.Collector](m *Metrics, c C) C {
	m.registry.MustRegister(c)
	return c
}
