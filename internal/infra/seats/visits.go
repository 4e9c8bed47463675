package seats

import (
	"time"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Hold is the held seat behind a ticket.
type Hold struct {
	Player    string `json:"player"`
	Character string `json:"character"`
	Revision  int64  `json:"rev"`
	Travel    bool   `json:"travel"`
	Crossing  bool   `json:"crossing"`
	Position  string `json:"position"`
	Capped    bool   `json:"capped"`
}

// Redeem calls then, which must not block, with the hold that a ticket has in an instance, or nil.
// Like Enter and Exit it waits for nothing, and they take effect in the order asked.
func (s *Seats) Redeem(proxyID, instanceID, ticket string, then func(*Hold, error)) {
	c := visitCall(proxyID, "redeem", instanceID, ticket)
	c.then = func(reply string, err error) {
		var hold *Hold
		if err == nil {
			err = decode(reply, &hold)
		}
		then(hold, err)
	}
	s.submit(c)
}

// Enter turns the seat that a ticket holds into a taken one.
func (s *Seats) Enter(proxyID, instanceID string, who wire.Presence, character, ticket string) <-chan error {
	return s.start(visitCall(proxyID, "enter", instanceID, who.Player, who.Visit, character, ticket))
}

// Exit frees a taken seat, at once or after hold.
func (s *Seats) Exit(proxyID, instanceID string, who wire.Presence, hold time.Duration) <-chan error {
	return s.start(visitCall(proxyID, "exit", instanceID, who.Player, who.Visit, hold.Milliseconds()))
}

func visitCall(proxyID string, nameAndArgs ...any) *call {
	return &call{script: visitsScript, subject: proxyID, args: nameAndArgs}
}

func (s *Seats) start(c *call) <-chan error {
	done := make(chan error, 1)
	c.then = func(_ string, err error) { done <- err }
	s.submit(c)
	return done
}
