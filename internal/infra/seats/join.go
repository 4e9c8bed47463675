package seats

import (
	"context"
	"encoding/json"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// AccessState is what Redis must know of a proxy.
type AccessState struct {
	Revision int64 `json:"rev"`
	Cap      int   `json:"cap"`
	// Access is the revision before which places and tickets are void.
	Access int64 `json:"access"`
}

// AccessStateOf reads it from a proxy's row.
func AccessStateOf(p db.Proxy) AccessState {
	return AccessState{p.Revision, p.MaxPlayers, p.AccessRevision}
}

// Request asks for seats for one player or a group.
type Request struct {
	AccessState
	Entry Entry `json:"entry"`
	// Zones is from DescribeZones, and First is the first area.
	Zones json.RawMessage `json:"-"`
	First string          `json:"first"`
	// Last is where the leader resumes if Redis does not remember.
	Last *Last `json:"last,omitempty"`
	// Claim names the group, should the zone be a dungeon.
	Claim string `json:"claim"`
	// With is a friend to be seated beside, and Mate says that they are in the leader's party.
	With string `json:"with,omitempty"`
	Mate bool   `json:"mate,omitempty"`
	// NoQueue answers None where it would have queued.
	NoQueue bool `json:"no_queue,omitempty"`
	// AskToQueue answers WouldQueue, and changes nothing, where it would have taken a new place in a zone's queue.
	AskToQueue bool `json:"ask_to_queue,omitempty"`
	// Most, if it is not 0, answers Crowded unless the world then holds at most so many, with those who wait.
	Most int `json:"most,omitempty"`
	// Returning answers Crowded unless the leader has a seat or a place already.
	Returning bool `json:"returning,omitempty"`

	described []string
}

// Entry is those who are seated together, all or none. The first is their leader.
type Entry struct {
	Players  []Member `json:"players"`
	Zone     string   `json:"zone,omitempty"`
	Version  string   `json:"version,omitempty"`
	Revision int64    `json:"rev"`
	HoldMS   int64    `json:"hold"`
	By       string   `json:"by"`
	Party    bool     `json:"party,omitempty"`
	Travel   bool     `json:"travel,omitempty"`
	// Crossing is a travel from another world, whose players are not in this one yet.
	Crossing bool `json:"crossing,omitempty"`
	// Position is a travel's arrival point, as JSON text, since Lua would round its numbers.
	Position string `json:"position,omitempty"`
}

// Member is one player of an entry, with the ticket that a new seat would get.
// With no Character they stay the one that they are playing.
type Member struct {
	ID        string  `json:"id"`
	Ticket    string  `json:"ticket"`
	Character *string `json:"character,omitempty"`
}

// Last is a player's last area and shard.
type Last struct {
	Zone     string `json:"zone"`
	Instance string `json:"instance,omitempty"`
	// Fresh says that it has just been read, and goes before what Redis remembers.
	Fresh bool `json:"fresh,omitempty"`
}

// The statuses of an Answer, besides wire.StatusReady and wire.StatusQueued.
const (
	None     = "none"      // no seat and no place
	Stale    = "stale"     // read the proxy again
	Where    = "where"     // give Last
	Describe = "describe"  // call Request.Describe for Zone
	Private  = "private"   // the friend is in a dungeon of strangers
	NotOpen  = "not_open"  // the friend's zone is not open
	Crowded  = "crowded"   // see Most and Returning
	TooLarge = "too_large" // the group is larger than an instance of Zone

	WouldQueue = "would_queue" // see AskToQueue
)

// Answer is where a player stands.
type Answer struct {
	Status string `json:"status"`
	Zone   string `json:"zone"`
	// By is who asked for the seat or place.
	By string `json:"by"`

	Ticket  string            `json:"ticket"`
	Tickets map[string]string `json:"tickets"`
	TTL     int64             `json:"ttl"`
	Offer   string            `json:"offer"`

	Position int    `json:"position"`
	Reason   string `json:"reason"`
	Detail   string `json:"detail"`
	// Unseen says that no pass has seen this demand yet: the caller must mark the proxy due.
	Unseen bool `json:"unseen"`
}

// Joined is the answer of a proxy as its player may see it, without the tickets of others.
func (a Answer) Joined(proxyID string) (j wire.Joined) {
	if a.Offer != "" {
		_ = decode(a.Offer, &j) // written by Renew
	}
	j.Status, j.Ticket, j.ExpiresIn = a.Status, a.Ticket, int((a.TTL+999)/1000)
	j.Position, j.Reason, j.Detail = a.Position, a.Reason, a.Detail
	if c := j.Connection; c != nil && c.LaunchURL != "" {
		c.LaunchURL = wire.FillURL(wire.FillURL(c.LaunchURL, "{proxy}", proxyID), "{ticket}", a.Ticket)
	}
	return j
}

// Join holds seats for the entry or queues it. Repeating it keeps the seats or the place.
func (s *Seats) Join(ctx context.Context, proxyID string, r *Request) (answer Answer, _ error) {
	request, err := json.Marshal(r)
	if err == nil {
		err = s.await(ctx, visitCall(proxyID, "join", request, []byte(r.Zones)), &answer)
	}
	return answer, err
}

type whom struct {
	Players []string `json:"players"`
	Ticket  string   `json:"ticket,omitempty"`
	Travel  bool     `json:"travel,omitempty"`
	Places  bool     `json:"places,omitempty"`
}

// Status says where each of one or more players stands, and changes nothing.
func (s *Seats) Status(ctx context.Context, proxyID string, players ...string) (map[string]Answer, error) {
	reply, err := s.run(ctx, statusScript, proxyID, whom{Players: players})
	return reply.Answers, err
}

// Cancel gives up the places and held seats of one or more players. A group waits whole or not at all.
func (s *Seats) Cancel(ctx context.Context, proxyID string, players ...string) error {
	return s.do(ctx, cancelScript, proxyID, whom{Players: players})
}

// CancelTravel is Cancel for what a travel asked for.
func (s *Seats) CancelTravel(ctx context.Context, proxyID string, players ...string) error {
	return s.do(ctx, cancelScript, proxyID, whom{Players: players, Travel: true})
}

// UnqueueTravel is CancelTravel for places alone: tickets that are out stay good.
func (s *Seats) UnqueueTravel(ctx context.Context, proxyID string, players ...string) error {
	return s.do(ctx, cancelScript, proxyID, whom{Players: players, Travel: true, Places: true})
}

// Exclude takes away a player's ticket to a party's dungeon, and their way back into it, until the party brings them
// in again.
func (s *Seats) Exclude(ctx context.Context, proxyID, instanceID, player string) error {
	return s.do(ctx, barScript, proxyID, map[string]string{"instance": instanceID, "player": player})
}

// Revise makes every replica read the proxy again. If the change raised its access revision,
// the places and tickets that are out become void.
func (s *Seats) Revise(ctx context.Context, proxyID string, access AccessState) error {
	return s.do(ctx, reviseScript, proxyID, access)
}
