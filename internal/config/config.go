// Package config reads worldtree.yaml and worlds.yaml.
package config

import (
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Config is a worldtree.yaml: how an installation is run. Parse and Default fill in every default.
type Config struct {
	Providers []Provider `json:"providers,omitempty"`
	Auth      Auth       `json:"auth"`
	// LinkTimeout is how long an instance may be silent before it has failed.
	LinkTimeout wire.Duration `json:"link_timeout"`
	// CORSOrigins are the other sites that may call the API and open its WebSockets.
	CORSOrigins []string `json:"cors_origins,omitempty"`
	// TrustedProxies are the networks whose X-Forwarded-For is believed.
	TrustedProxies []string `json:"trusted_proxies,omitempty"`
	Limits         Limits   `json:"limits"`
}

// Provider is one entry under `providers`.
type Provider struct {
	Name   string `json:"name"`
	Kind   string `json:"kind"`
	Region string `json:"region,omitempty"`
}

// Auth says who may sign in.
type Auth struct {
	Guests bool `json:"guests"`
}

// Limits bound what one player or one address can use.
type Limits struct {
	// ProxiesPerPlayer is how many proxies that have not ended a player may own. Default 10.
	ProxiesPerPlayer int `json:"proxies_per_player"`
	// GuestsPerMinute is how many guests one address may sign in. Default 2000.
	GuestsPerMinute int `json:"guests_per_minute"`
	// CreatesPerMinute is how many proxies the players behind one address may create. Default 600.
	CreatesPerMinute int `json:"creates_per_minute"`
	// GuessesPerMinute is how many wrong passwords one player may try on one proxy. Default 10.
	GuessesPerMinute int `json:"guesses_per_minute"`
	// AddressGuessesPerMinute is how many further guesses the players behind one address share,
	// once each has guessed wrong. Default 600.
	AddressGuessesPerMinute int `json:"address_guesses_per_minute"`
}
