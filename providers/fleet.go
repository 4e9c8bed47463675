package providers

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Health says how often a game must call the Agones SDK's Health. What is left out has its default.
type Health struct {
	Disabled         bool           `json:"disabled,omitempty"`
	InitialDelay     *wire.Duration `json:"initial_delay,omitempty"`
	Period           wire.Duration  `json:"period,omitempty"`
	FailureThreshold int            `json:"failure_threshold,omitempty"`
}

// HealthCheck returns the build's Health with the defaults filled in.
func (b Build) HealthCheck() Health {
	var h Health
	if b.Health != nil {
		h = *b.Health
	}
	if h.InitialDelay == nil {
		h.InitialDelay = new(wire.Duration(120 * time.Second))
	}
	if h.Period == 0 {
		h.Period = wire.Duration(10 * time.Second)
	}
	if h.FailureThreshold == 0 {
		h.FailureThreshold = 10
	}
	return h
}

// Fleet is what Agones needs to know of a build. Only its FirstValues are used without a cluster.
// The raw values are as Kubernetes spells them.
type Fleet struct {
	// Fleet names one that the studio keeps. It is used as it is, and never changed.
	Fleet string `json:"fleet,omitempty"`
	// Max caps the Fleet's servers.
	Max          int               `json:"max,omitempty"`
	Resources    json.RawMessage   `json:"resources,omitempty"`
	NodeSelector map[string]string `json:"node_selector,omitempty"`
	Tolerations  json.RawMessage   `json:"tolerations,omitempty"`
	PullSecrets  []string          `json:"pull_secrets,omitempty"`
	// Template is laid over the Fleet's GameServer template.
	Template json.RawMessage `json:"template,omitempty"`
}

// FirstValues are the counters and lists that a game finds through the Agones SDK when it starts.
type FirstValues struct {
	Counters map[string]FirstCounter `json:"counters,omitempty"`
	Lists    map[string]FirstList    `json:"lists,omitempty"`
}

// FirstCounter is a counter as a GameServer's spec declares it.
type FirstCounter struct {
	Count    int64  `json:"count,omitempty"`
	Capacity *int64 `json:"capacity,omitempty"`
}

// FirstList is a list as a GameServer's spec declares it.
type FirstList struct {
	Values   []string `json:"values,omitempty"`
	Capacity *int64   `json:"capacity,omitempty"`
}

// FirstValues reads spec.counters and spec.lists of the build's agones.template, so that one
// declaration serves on a cluster and off it. It fails on a key or a type that Agones would refuse.
func (b Build) FirstValues() (first FirstValues, err error) {
	var template struct {
		Spec struct{ Counters, Lists json.RawMessage }
	}
	if b.Agones == nil || json.Unmarshal(b.Agones.Template, &template) != nil {
		return first, nil
	}
	declared, _ := json.Marshal(template.Spec) // it has just been read as JSON
	decoder := json.NewDecoder(bytes.NewReader(declared))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&first)
	return first, err
}

// Empty reports whether nothing is declared.
func (f FirstValues) Empty() bool { return len(f.Counters)+len(f.Lists) == 0 }

// firstValuesOnly is all of the build's Fleet that the wrapper needs.
func (b Build) firstValuesOnly() *Fleet {
	first, err := b.FirstValues()
	if err != nil || first.Empty() {
		return nil
	}
	template, _ := json.Marshal(map[string]FirstValues{"spec": first}) // plain values cannot fail
	return &Fleet{Template: template}
}
