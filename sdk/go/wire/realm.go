package wire

import (
	"encoding/json"
	"time"
)

// ScopeRealm is the scope of a topic that all worlds of a realm share. The other is ScopeWorld.
const ScopeRealm = "realm"

// The limits of summaries, commits and messages. Sizes are in bytes.
const (
	MaxSummary     = 4 << 10
	MaxCommitSaves = 100
	MaxMessageData = 16 << 10
	MaxTopics      = 1000 // on one link
)

// Character is a player's in one realm. Its save follows it to each world there.
type Character struct {
	ID        string          `json:"id"`
	Realm     string          `json:"realm"`
	Name      string          `json:"name" doc:"Unique in its realm, in any letter case. A join's character is this."`
	Player    string          `json:"player"`
	Summary   json.RawMessage `json:"summary" doc:"What its game has saved for a selection screen, or null."`
	Revision  int64           `json:"revision" doc:"Of its save. 0 if it has none."`
	Online    bool            `json:"online" doc:"It has an open visit."`
	ProxyID   *string         `json:"proxy_id" doc:"The world that it is in, or was in last. Null if it has been in none."`
	CreatedAt time.Time       `json:"created_at"`
	PlayedAt  *time.Time      `json:"played_at" doc:"When it last entered a game. Null until then."`
}

// NewCharacter is the body of POST /v1/characters.
type NewCharacter struct {
	Realm  string `json:"realm"`
	Name   string `json:"name" doc:"Up to 32 characters."`
	Player string `json:"player,omitempty" doc:"Whose it is. For services and admins."`
}

// CharacterSave is one version of a character's save.
type CharacterSave struct {
	Revision int64           `json:"revision"`
	Data     json.RawMessage `json:"data,omitempty" doc:"Any JSON. Lists leave it out."`
	Summary  json.RawMessage `json:"summary" doc:"What was saved for a selection screen, or null."`
	Size     int64           `json:"size"`
	SavedAt  *time.Time      `json:"saved_at" doc:"When it was written. Null at revision 0."`
	ProxyID  *string         `json:"proxy_id" doc:"The world whose game wrote it, if one did."`
	SavedBy  string          `json:"saved_by,omitempty" doc:"The service or admin who wrote it, if one did."`
}

// Commit writes several saves in one transaction. Its ID must be new in its instance, unless it is a repeat.
type Commit struct {
	Header
	Saves []Part `json:"saves"`
}

// Part is one save of a Commit, with the fields of a Write.
type Part struct {
	Scope    string          `json:"scope"`
	Key      string          `json:"key"`
	Revision int64           `json:"revision"`
	Visit    int64           `json:"visit,omitempty"`
	Data     json.RawMessage `json:"data"`
	Position json.RawMessage `json:"position,omitempty"`
	Summary  json.RawMessage `json:"summary,omitempty"`
}

// Part is the save without its header.
func (w Write) Part() Part {
	return Part{w.Scope, w.Key, w.Revision, w.Visit, w.Data, w.Position, w.Summary}
}

// Part is what a leave saves.
func (l Leave) Part() Part {
	return Part{Scope: ScopePlayer, Key: l.Player, Visit: l.Visit, Data: l.Data, Position: l.Position, Summary: l.Summary}
}

// Committed answers `commit`, with the new revision of each save in its order.
type Committed struct {
	Header
	Revisions []int64 `json:"revisions"`
}

// Topic names what a message is about, and in which world or realm.
type Topic struct {
	Scope string `json:"scope"`
	Name  string `json:"topic"`
}

// Subscription is `subscribe` and `unsubscribe`.
type Subscription struct {
	Header
	Topic
}

// Publish is `publish`. It is answered by `published` if it has an ID.
type Publish struct {
	Header
	Topic
	Data json.RawMessage `json:"data"`
}

// Message is `message`. From is the id of the instance or service that published it.
// A game's also has its world and channel.
type Message struct {
	Header
	Topic
	Data    json.RawMessage `json:"data"`
	From    string          `json:"from"`
	ProxyID string          `json:"proxy_id,omitempty"`
	Channel string          `json:"channel,omitempty"`
}

// NewMessage is the body with which a service publishes.
type NewMessage struct {
	Topic string          `json:"topic" doc:"What games have subscribed to."`
	Data  json.RawMessage `json:"data" doc:"Any JSON, up to 16 KiB."`
}
