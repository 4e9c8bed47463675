package seats

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Void frees the seat of a ticket that PostgreSQL refused, so that the player's next join gets another.
func (s *Seats) Void(ctx context.Context, proxyID, player, ticket string) error {
	return s.do(ctx, cancelScript, proxyID, whom{Players: []string{player}, Ticket: ticket})
}

// Occupant is somebody in an instance. One whose visit is closed has no Character.
type Occupant struct {
	Player    string  `json:"player"`
	Visit     int64   `json:"visit"`
	Character *string `json:"character,omitempty"`
}

// Offer is a ready instance, as its link has it.
type Offer struct {
	Where               wire.Joined
	Zone, Version       string
	Link                int
	MaxPlayers, SoftCap int
	Joinable, Retired   bool
	// Claim and Members are a dungeon's.
	Claim   string
	Members []string
	Roster  []Occupant
	// Unticketed counts the players who are in it without a ticket.
	Unticketed int
	// Life is how long the offer stands without a renewal.
	Life time.Duration
}

// Match is a roster that an instance's taken seats were found to match, with their digest. Its zero value is none.
type Match struct {
	roster []Occupant
	digest string
}

// Renew offers an instance, makes its taken seats match the roster, and serves the queue.
// It keeps last up to date, by which a roster is not sent again while neither it nor the seats have changed.
func (s *Seats) Renew(ctx context.Context, proxyID string, o Offer, last *Match) error {
	if last.digest != "" && slices.Equal(last.roster, o.Roster) {
		if r, err := s.renew(ctx, proxyID, o, Match{digest: last.digest}); err != nil || !r.Unmatched {
			return err
		}
	}
	r, err := s.renew(ctx, proxyID, o, Match{roster: o.Roster})
	*last = Match{o.Roster, r.Matched}
	return err
}

func (s *Seats) renew(ctx context.Context, proxyID string, o Offer, with Match) (reply, error) {
	where, err := json.Marshal(o.Where)
	if err != nil {
		return reply{}, err
	}
	type instance struct {
		ID       string `json:"id"`
		Zone     string `json:"zone"`
		Version  string `json:"version,omitempty"`
		Claim    string `json:"claim,omitempty"`
		Link     int    `json:"link"`
		Max      int    `json:"max"`
		Soft     int    `json:"soft"`
		SoftCap  bool   `json:"soft_cap,omitempty"`
		Joinable bool   `json:"joinable"`
		Retired  bool   `json:"retired,omitempty"`
	}
	return s.runToEnd(ctx, renewScript, proxyID, struct {
		Instance   instance   `json:"instance"`
		Offer      string     `json:"offer"`
		Members    []string   `json:"members,omitempty"`
		Roster     []Occupant `json:"roster,omitempty"`
		Matched    string     `json:"matched,omitempty"`
		Unticketed int        `json:"unticketed"`
		Life       int64      `json:"life"`
		NoTickets  bool       `json:"no_tickets,omitempty"`
	}{
		Instance: instance{
			ID: o.Where.InstanceID, Zone: o.Zone, Version: o.Version, Claim: o.Claim, Link: o.Link,
			Max: o.MaxPlayers, Soft: cmp.Or(o.SoftCap, o.MaxPlayers), SoftCap: o.SoftCap > 0,
			Joinable: o.Joinable, Retired: o.Retired,
		},
		Offer: string(where), Members: o.Members, Roster: with.roster, Matched: with.digest, Unticketed: o.Unticketed,
		Life: o.Life.Milliseconds(), NoTickets: o.Where.Connection != nil && o.Where.Connection.Unticketed,
	})
}

// Pause stops offering an instance whose link has dropped, unless a newer link has taken over.
func (s *Seats) Pause(ctx context.Context, proxyID, instanceID string, link int) error {
	return s.do(ctx, pauseScript, proxyID, map[string]any{"instance": instanceID, "link": link})
}
