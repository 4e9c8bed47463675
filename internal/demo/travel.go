package demo

import (
	"context"
	"errors"
	"time"

	"github.com/worldtree/worldtree/internal/demo/protocol"
	"github.com/worldtree/worldtree/sdk/go/game"
)

const (
	seatWait = 30 * time.Second
	// tripTimeout unfreezes a player whose manager does not answer at all.
	tripTimeout = seatWait + 10*time.Second
)

// trip is a player's request to go to another zone or world. It has no id if they stepped on the gate.
type trip struct {
	id                    int64
	zone, proxy, password string
}

// askToTravel returns a refusal, or nothing: the trip's end answers. The room's lock is held.
func (s *session) askToTravel(request protocol.Request) protocol.Event {
	if request.Proxy != "" {
		s.beginTrip(trip{id: request.ID, zone: request.Zone, proxy: request.Proxy, password: request.Password})
		return protocol.Event{}
	}
	if _, ok := s.gates.To(request.Zone); !ok {
		answer := refusal(protocol.Invalid,
			"no gate here leads to %.40q; name a zone from the welcome's gates", request.Zone)
		answer.Zone = request.Zone
		return answer
	}
	s.beginTrip(trip{id: request.ID, zone: request.Zone})
	return protocol.Event{}
}

// beginTrip freezes the player, so that what is saved is what arrives. The room's lock is held.
func (s *session) beginTrip(t trip) {
	s.frozen = true
	s.send(protocol.Event{Type: protocol.Waiting, Zone: t.zone, Proxy: t.proxy})
	s.trips <- t
}

// awaitTrips lasts until the player has a seat elsewhere, and then sends what to tell them.
func (s *session) awaitTrips(ctx context.Context, departures chan<- protocol.Event) {
	for {
		select {
		case <-ctx.Done():
			return
		case t := <-s.trips:
			departure, err := s.book(ctx, t)
			if err == nil {
				departures <- departure
				return
			}
			if ctx.Err() == nil {
				s.stay(t, err)
			}
		}
	}
}

// book saves the player, and gets them a seat.
func (s *session) book(ctx context.Context, t trip) (protocol.Event, error) {
	ctx, cancel := context.WithTimeout(ctx, tripTimeout)
	defer cancel()
	if err := s.save(ctx); err != nil {
		return protocol.Event{}, err
	}
	i := s.instance
	to := game.Trip{Proxy: t.proxy, Password: t.password, Zone: t.zone, Wait: seatWait}
	if t.proxy == "" { // in another world they stand where they last did
		to.Position = arrival(i.room.start)
	}
	seat, err := i.server.Travel(ctx, to, s.visit)
	return protocol.Event{
		Type: protocol.Travel, ID: t.id, Zone: t.zone, Proxy: t.proxy,
		URL: seat.Connection.URL, Ticket: seat.Tickets[s.visit.Player], Channel: seat.Channel,
	}, err
}

// stay unfreezes a player whose trip failed, and tells them why.
func (s *session) stay(t trip, err error) {
	answer := refusal(protocol.Unavailable, "you stay here, since the manager did not answer; try again")
	if refused, ok := errors.AsType[*game.Error](err); ok {
		answer = refusal(string(refused.Code), "you stay here: %s", refused.Detail)
	}
	answer.Zone, answer.Proxy = t.zone, t.proxy
	s.instance.room.mu.Lock()
	defer s.instance.room.mu.Unlock()
	s.frozen = false
	s.answer(t.id, answer)
}
