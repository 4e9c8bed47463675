package providers

import (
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

// Fleet is what only Agones needs to know of a build. The raw values are as Kubernetes spells them.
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
