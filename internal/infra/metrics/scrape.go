package metrics

import "github.com/prometheus/client_golang/prometheus"

// Scrape takes the values of one scrape. Labels are given as names and values in turn.
type Scrape struct{ to chan<- prometheus.Metric }

// Collect has read called at each scrape, perhaps by several at once.
func (m *Metrics) Collect(read func(Scrape)) { m.registry.MustRegister(collector(read)) }

type collector func(Scrape)

func (collector) Describe(chan<- *prometheus.Desc)         {}
func (read collector) Collect(to chan<- prometheus.Metric) { read(Scrape{to}) }

// Gauge gives a value that rises and falls.
func (s Scrape) Gauge(name, help string, value int, labels ...string) {
	s.to <- prometheus.MustNewConstMetric(describe(name, help, labels), prometheus.GaugeValue, float64(value))
}

// Flag gives a gauge that is 1 or 0.
func (s Scrape) Flag(name, help string, set bool, labels ...string) {
	value := 0
	if set {
		value = 1
	}
	s.Gauge(name, help, value, labels...)
}

// Counter gives a value that only rises.
func (s Scrape) Counter(name, help string, value int64, labels ...string) {
	s.to <- prometheus.MustNewConstMetric(describe(name, help, labels), prometheus.CounterValue, float64(value))
}

// Histogram gives count values, of which upTo says how many were within each bound.
func (s Scrape) Histogram(name, help string, count uint64, sum float64, upTo map[float64]uint64) {
	s.to <- prometheus.MustNewConstHistogram(describe(name, help, nil), count, sum, upTo)
}

func describe(name, help string, pairs []string) *prometheus.Desc {
	labels := prometheus.Labels{}
	for i := 0; i < len(pairs); i += 2 {
		labels[pairs[i]] = pairs[i+1]
	}
	return prometheus.NewDesc(prefix+name, help, nil, labels)
}
