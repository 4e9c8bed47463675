package seats

import (
	"encoding/json"
	"time"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// doorsScript does the passages, which are what links ask in every visit. They wait for nothing, and take effect in the order asked.
var doorsScript = proxyScript(withLibrary("doors"))

// Hold is the held seat behind a ticket.
type Hold struct {
	Player    string `json:"player"`
	Character string `json:"character"`
	Revision  int64  `json:"rev"`
	Travel    bool   `json:"travel"`
	Position  string `json:"position"`
	Capped    bool   `json:"capped"`
}

// Redeem calls then, which must not block, with the hold that a ticket has in an instance, or nil.
func (s *Seats) Redeem(proxyID, instanceID, ticket string, then func(*Hold, error)) {
	s.submit(&call{proxyID: proxyID, passage: []any{"redeem", instanceID, ticket, "", "", ""}, then: func(line string, err error) {
		var hold *Hold
		if err == nil && line != "" {
			err = json.Unmarshal([]byte(line), &hold)
		}
		then(hold, err)
	}})
}

// Enter turns the seat that a ticket holds into a taken one.
func (s *Seats) Enter(proxyID, instanceID string, who wire.Presence, character, ticket string) <-chan error {
	return s.pass(proxyID, "enter", instanceID, who.Player, who.Visit, character, ticket)
}

// Exit frees a taken seat, at once or after hold.
func (s *Seats) Exit(proxyID, instanceID string, who wire.Presence, hold time.Duration) <-chan error {
	return s.pass(proxyID, "exit", instanceID, who.Player, who.Visit, hold.Milliseconds(), "")
}

func (s *Seats) pass(proxyID string, passage ...any) <-chan error {
	done := make(chan error, 1)
	s.submit(&call{proxyID: proxyID, passage: passage, then: func(_ string, err error) { done <- err }})
	return done
}
