package wire

import "time"

// Maintenance is a time in which players' joins are refused: to one proxy, to a profile's, or with neither to all.
type Maintenance struct {
	ProxyID string    `json:"proxy_id,omitempty"`
	Profile string    `json:"profile,omitempty"`
	Message string    `json:"message"`
	Since   time.Time `json:"since"`
}

// Announced answers POST /v1/announce.
type Announced struct {
	Worlds int `json:"worlds" doc:"How many were awake to be told."`
}

// Quota is what a player's worlds may take, or do take.
type Quota struct {
	Worlds      int   `json:"worlds,omitempty" minimum:"0" maximum:"1000000000" doc:"Those that have not ended."`
	AwakeWorlds int   `json:"awake_worlds,omitempty" minimum:"0" maximum:"1000000000"`
	StoredBytes int64 `json:"stored_bytes,omitempty" minimum:"0" doc:"The stored of them all, with shared parts once."`
}

// QuotaUse is a player's quota, and how much of it is used.
type QuotaUse struct {
	Limit Quota `json:"limit" doc:"What is left out has no limit."`
	Own   Quota `json:"own" doc:"The limits that were set for this player. What is left out is as configured."`
	Used  Quota `json:"used"`
}

// Output is a piece of what a game has printed, in whole lines.
type Output struct {
	Text    string `json:"text"`
	Next    int64  `json:"next" doc:"Send it as after, to read on."`
	Skipped bool   `json:"skipped,omitempty" doc:"More was printed before text than an answer holds."`
	Ended   bool   `json:"ended,omitempty" doc:"The instance is over, and nothing follows."`
}

// MaxOutput is the most bytes of an Output.
const MaxOutput = 128 << 10

// ConsoleLine is the body of POST /v1/instances/{id}/console.
type ConsoleLine struct {
	Line string `json:"line" doc:"At most 1,000 characters."`
}
