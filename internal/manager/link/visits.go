package link

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/infra/socket"
	"github.com/worldtree/worldtree/internal/manager/join"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// evictionWait is how long a player's last game gets to save them before they are let into the next.
	evictionWait = 1500 * time.Millisecond
	maxTicket    = 64
	// kicked is the outcome of an admission to the dungeon of a party that has kicked the player.
	kicked postgres.Outcome = "kicked"
)

var ticketFaults = map[postgres.Outcome]string{
	postgres.Stopping:    "this instance takes nobody now",
	postgres.Spent:       "the ticket has been used",
	postgres.Revoked:     "access to the world has changed since the ticket was issued",
	postgres.Full:        "there is no room",
	postgres.NoCharacter: "the character has been renamed or deleted",
	kicked:               "the player was kicked from the party whose dungeon this is",
}

func badTicket(why string) error {
	return world.Refuse(wire.BadTicket, "%s; the player should join again", why)
}

func (s *session) admit(m wire.Admit) error {
	if m.Ticket == "" || len(m.Ticket) > maxTicket {
		return badTicket("that is not a ticket")
	}
	s.started()
	s.seats.Redeem(s.fence.ProxyID, s.fence.InstanceID, m.Ticket, func(hold *seats.Hold, err error) {
		defer s.finished()
		if err == nil && hold == nil {
			err = badTicket("the ticket is unknown, used, expired or for another instance")
		}
		if err != nil {
			s.background(func() { s.failCounted("admit", m.ID, err) })
			return
		}
		request := postgres.AdmitRequest{
			Player: hold.Player, Character: hold.Character, Ticket: m.Ticket,
			Revision: hold.Revision, Capped: hold.Capped, Arrival: hold.Position,
		}
		if hold.Travel {
			request.Revision = math.MaxInt64 // a new password or a closing does not strand those who are inside
		}
		s.tryAdmit(m, hold, request)
	})
	return nil
}

// tryAdmit asks the database to open a visit. If the player or their character has one open, it evicts them first.
func (s *session) tryAdmit(m wire.Admit, hold *seats.Hold, request postgres.AdmitRequest) {
	s.orderStep(func() step {
		request.Listed, request.Ahead = s.listed.players(), s.pendingAdmits
		s.pendingAdmits = append(s.pendingAdmits, hold.Player)
		times := &admission{asked: s.clock.Now()}
		s.admissions = append(s.admissions, times)
		a := s.store.Admit(s.fence, request)
		var taken <-chan error
		begin := func() {
			if s.fenced(&a.Op, &a.Outcome) == nil && a.Outcome == postgres.OK {
				hold.Character = *cmp.Or(a.Character, &hold.Character)
				taken = s.takeSeat(m, hold, *a.Visit)
			}
			s.mu.Lock()
			s.pendingAdmits = s.pendingAdmits[1:]
			s.mu.Unlock()
		}
		return step{op: &a.Op, begin: begin, admission: times, run: func() {
			switch err := s.fenced(&a.Op, &a.Outcome); {
			case err != nil:
				s.failCounted("admit", m.ID, err)
			case a.Outcome == postgres.OK:
				s.report(<-taken, "take a seat")
				s.admitted(m, hold, a)
				if request.AwayFrom != "" {
					s.bus.Notify(bus.Instance, request.AwayFrom)
				}
			case a.Outcome == postgres.Elsewhere || a.Outcome == postgres.Away:
				s.background(func() { s.evictAndRetry(m, hold, request, a) })
			case a.Outcome == kicked: // Redis had lost that, and would offer the dungeon again
				s.background(func() {
					err := s.parties.Exclude(context.Background(), s.row.Instance.Claim, hold.Player)
					s.report(err, "keep a kicked player out of a dungeon")
					s.failCounted("admit", m.ID, badTicket(ticketFaults[kicked]))
				})
			default:
				s.report(s.seats.Void(context.Background(), s.fence.ProxyID, hold.Player, m.Ticket), "void a ticket")
				s.failCounted("admit", m.ID, badTicket(ticketFaults[a.Outcome]))
			}
		}}
	})
}

// evictAndRetry gives the game of the visit that is in the way its time to save. The next try closes that visit.
func (s *session) evictAndRetry(m wire.Admit, hold *seats.Hold, request postgres.AdmitRequest, a *postgres.Admission) {
	reason := "signed_in_elsewhere"
	if hold.Travel || hold.Crossing {
		reason = "travel"
	}
	s.Evict(s.open, *a.From, wire.Presence{Player: hold.Player, Visit: *a.Visit}, reason)
	if a.Outcome == postgres.Away {
		request.AwayFrom, request.AwayVisit = *a.From, *a.Visit
	} else {
		request.Evicted = *a.Visit
	}
	s.tryAdmit(m, hold, request)
}

// takeSeat takes the seat of a visit that has been opened.
func (s *session) takeSeat(m wire.Admit, hold *seats.Hold, visit int64) <-chan error {
	who := wire.Presence{Player: hold.Player, Visit: visit}
	s.visits[who.Player] = visit
	s.mu.Lock()
	s.listed[who] = s.clock.Now()
	s.mu.Unlock()
	return s.seats.Enter(s.fence.ProxyID, s.fence.InstanceID, who, hold.Character, m.Ticket)
}

func (s *session) admitted(m wire.Admit, hold *seats.Hold, a *postgres.Admission) {
	s.count("admit", nil)
	if seconds, known := join.Waited(m.Ticket, s.clock.Now()); known && !hold.Travel && !hold.Crossing {
		s.metrics.TimeToEnter.Observe(seconds)
	}
	if hold.Position != "" {
		a.Position = []byte(hold.Position)
	}
	s.answer(wire.Admitted{
		Header: wire.Header{Type: "admitted", ID: m.ID},
		Player: hold.Player, Character: hold.Character, Visit: *a.Visit, Data: a.Data, Position: a.Position,
		CharacterID: *cmp.Or(a.CharacterID, new("")), CameFrom: *cmp.Or(a.CameFrom, new("")),
	})
	s.occupancy.Refresh(s.fence.ProxyID)
	if a.From != nil {
		s.bus.Notify(bus.Instance, *a.From)
	}
}

// Evict asks an instance's game to let a player go, and waits a moment for their `leave`.
func (h *Hub) Evict(ctx context.Context, instanceID string, who wire.Presence, reason string) {
	left := make(chan struct{}, 1)
	defer h.bus.Wake(bus.Left, visitKey(instanceID, who), left)()
	message := socket.Encode(wire.Evict{
		Header: wire.Header{Type: "evict"}, Player: who.Player, Visit: who.Visit, Reason: reason,
	})
	h.bus.Publish(bus.Hint{Kind: bus.Evict, Keys: []string{instanceID}, Message: message})
	select {
	case <-left:
	case <-ctx.Done():
	case <-time.After(evictionWait):
	}
}

func visitKey(instanceID string, who wire.Presence) string {
	return fmt.Sprint(instanceID, " ", who.Visit, " ", who.Player)
}

func (s *session) onEvict(h bus.Hint) {
	var who wire.Presence
	if json.Unmarshal(h.Message, &who) != nil {
		return
	}
	s.order(func() func() {
		// The row is asked, since the player may have left just now, or have come by an older link.
		beat := s.reread()
		return func() {
			if s.fenced(&beat.Op, &beat.Outcome) != nil {
				return
			}
			open := beat.Open()
			if at := slices.Index(open.Players, who.Player); at < 0 || open.Numbers[at] != who.Visit {
				s.bus.Notify(bus.Left, visitKey(s.fence.InstanceID, who))
				return
			}
			s.evicting[who.Player] = who.Visit
			s.conn.SendNow(h.Message)
		}
	})
}

func (s *session) leave(m wire.Leave) error {
	who := wire.Presence{Player: m.Player, Visit: m.Visit}
	p := m.Part()
	p.Data = world.NilIfNull(p.Data)
	if err := world.CheckPlayerSave("player", &p); err != nil {
		return err
	}
	s.orderStep(func() step {
		s.left[who] = time.Time{}
		delete(s.listed, who)
		w := s.store.SavePlayer(s.fence, p, true)
		var err error
		var freed <-chan error
		begin := func() {
			err = s.fenced(&w.Op, &w.Outcome)
			s.mu.Lock()
			s.left[who] = time.Now()
			lingers := s.listed.hasEarlier(who)
			s.mu.Unlock()
			if err == nil {
				freed = s.freeSeat(who, m.Reconnect && w.Outcome == postgres.OK, lingers)
			}
		}
		return step{op: &w.Op, begin: begin, run: func() {
			if err == nil {
				s.awaitFreed(freed, w.Outcome)
			}
			if err == nil && w.Outcome == postgres.Stale && (p.Data != nil || p.Position != nil || p.Summary != nil) {
				err = staleVisit(p)
			}
			s.count(leaveKind(p.Data, p.Position), err)
			if err != nil {
				s.fail(m.ID, err)
			} else if m.ID != nil {
				s.answer(wire.Header{Type: "left", ID: m.ID})
			}
		}}
	})
	return nil
}

// freeSeat gives up the seat of a visit that is over, or holds it for a player who was dropped.
// It returns nil if the seat stays taken, by an earlier visit of theirs that lingers in the game.
func (s *session) freeSeat(who wire.Presence, dropped, lingers bool) <-chan error {
	evicted := s.evicting[who.Player] == who.Visit
	if evicted {
		delete(s.evicting, who.Player)
		s.bus.Notify(bus.Left, visitKey(s.fence.InstanceID, who))
	}
	if s.visits[who.Player] == who.Visit {
		delete(s.visits, who.Player)
	}
	var hold time.Duration
	if dropped && !evicted {
		hold = time.Duration(s.seatHold.Load())
	} else if lingers {
		return nil
	}
	return s.seats.Exit(s.fence.ProxyID, s.fence.InstanceID, who, hold)
}

func (s *session) awaitFreed(exit <-chan error, outcome postgres.Outcome) {
	if exit != nil {
		s.report(<-exit, "free a seat")
	}
	if outcome == postgres.Stale { // it may have been what kept a later visit's seat taken
		s.refresh()
	}
	s.occupancy.Refresh(s.fence.ProxyID)
}
