package game

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Visit is one player's stay in this instance, from Admit to Leave.
type Visit struct {
	Player    string
	Character string
	Number    int64
	// Data and Position are the player's save at admission: JSON, null if there is none.
	Data     json.RawMessage
	Position json.RawMessage
	// In a realm, CharacterID outlasts a rename, and CameFrom is the last other world that the character was in.
	CharacterID, CameFrom string

	admitted  time.Time
	evictOnce sync.Once
	evicted   chan struct{}
	reason    string
	last      chan struct{} // closed when the newest save or leave has ended; under Server.mu
}

// Evicted is closed when the manager wants the player gone. It serves in place of
// Options.OnEvict in a game that has a goroutine for each player.
func (v *Visit) Evicted() <-chan struct{} { return v.evicted }

// EvictReason says why the visit was evicted, or is "" if it was not.
func (v *Visit) EvictReason() string {
	select {
	case <-v.evicted:
		return v.reason
	default:
		return ""
	}
}

func (v *Visit) presence() wire.Presence { return wire.Presence{Player: v.Player, Visit: v.Number} }

// PlayerSave is what is kept of a player. The values are encoded as JSON.
type PlayerSave struct {
	// Data follows the player through the world. Leave keeps the old data if it is nil.
	Data any
	// Position is where they are in this area. The old one is kept if it is nil.
	Position any
	// Summary is what a selection screen shows of a realm's character. The old one is kept if it is nil.
	Summary any
}

func (p PlayerSave) encode(v *Visit) (wire.Part, error) {
	data, dataErr := encodeOptional("data", p.Data)
	position, positionErr := encodeOptional("position", p.Position)
	summary, err := encodeOptional("summary", p.Summary)
	return wire.Part{
		Scope: wire.ScopePlayer, Key: v.Player, Visit: v.Number, Data: data, Position: position, Summary: summary,
	}, cmp.Or(dataErr, positionErr, err)
}

// Admit spends a ticket and puts its holder in the roster, where they stay until Leave.
// On ErrBadTicket the player should join again: a dropped link can spend a good ticket too.
func (s *Server) Admit(ctx context.Context, ticket string) (*Visit, error) {
	admit := &wire.Admit{Header: s.header("admit"), Ticket: ticket}
	return s.admit(ctx, &request{header: admit.Header, message: admit, reply: "admitted"}, nil)
}

func (s *Server) admit(ctx context.Context, r *request, reply any) (visit *Visit, malformed error) {
	// The roster must have the visit before the link reads on: its `evict` may come next.
	r.accept = func(frame []byte) { visit, malformed = s.addVisit(frame) }
	if err := s.call(ctx, r, reply); err != nil {
		return nil, err
	}
	return visit, malformed
}

func (s *Server) addVisit(frame []byte) (*Visit, error) {
	var a wire.Admitted
	if err := json.Unmarshal(frame, &a); err != nil {
		return nil, err
	}
	v := &Visit{
		Player: a.Player, Character: a.Character, Number: a.Visit, Data: a.Data, Position: a.Position,
		CharacterID: a.CharacterID, CameFrom: a.CameFrom,
		admitted: time.Now(), evicted: make(chan struct{}), last: make(chan struct{}),
	}
	close(v.last)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.visits[v.presence()] = v
	return v, nil
}

// SavePlayer returns once the save is committed, or ErrStaleVisit if the visit has ended.
// A visit's saves and its leave take effect in the order of the calls.
func (s *Server) SavePlayer(ctx context.Context, v *Visit, save PlayerSave) error {
	p := PlayerPart(v, save)
	if p.err != nil {
		return p.err
	}
	write := &wire.Write{
		Header: s.header("save"), Scope: wire.ScopePlayer, Key: v.Player, Visit: v.Number,
		Data: p.part.Data, Position: p.part.Position, Summary: p.part.Summary,
	}
	return s.afterEarlierSaves(ctx, []*Visit{v}, func() error {
		return s.call(ctx, &request{header: write.Header, message: write, reply: "saved", uncancellable: true}, nil)
	})
}

// Leave saves the player, ends the visit and frees the seat.
//
// If ctx ends first, the leave is still delivered, since a seat must not outlive its player.
// ErrStaleVisit means that the visit had ended and nothing was saved. After any other refusal,
// such as ErrTooLarge, the visit stays open: call Leave again, with less.
func (s *Server) Leave(ctx context.Context, v *Visit, save PlayerSave) error {
	return s.leave(ctx, v, save, false)
}

// Dropped is Leave for a player who lost their connection: their seat is held for their return.
func (s *Server) Dropped(ctx context.Context, v *Visit, save PlayerSave) error {
	return s.leave(ctx, v, save, true)
}

func (s *Server) leave(ctx context.Context, v *Visit, save PlayerSave, reconnect bool) error {
	p, err := save.encode(v)
	if err != nil {
		return err
	}
	leave := &wire.Leave{
		Header: s.header("leave"), Player: v.Player, Visit: v.Number,
		Data: p.Data, Position: p.Position, Summary: p.Summary, Reconnect: reconnect,
	}
	return s.sendLeave(ctx, &request{header: leave.Header, message: leave, reply: "left"}, []*Visit{v})
}

// sendLeave is given the visit, unless the roster does not have it.
func (s *Server) sendLeave(ctx context.Context, r *request, visits []*Visit) error {
	return s.afterEarlierSaves(ctx, visits, func() error {
		err := s.call(s.life, r, nil)
		if err != nil && !errors.Is(err, ErrStaleVisit) {
			return err
		}
		// Not sooner: the manager closes a visit that a roster leaves out, and would refuse its save.
		s.mu.Lock()
		for _, v := range visits {
			delete(s.visits, v.presence())
		}
		s.mu.Unlock()
		return err
	})
}

// afterEarlierSaves runs send after the visits' earlier saves, and waits for it as long as ctx allows.
func (s *Server) afterEarlierSaves(ctx context.Context, visits []*Visit, send func() error) error {
	ended, result := make(chan struct{}), make(chan error, 1)
	s.mu.Lock()
	var previous []chan struct{}
	for _, v := range visits {
		if v.last != ended { // a commit that names one twice is refused, and must not wait for itself
			previous, v.last = append(previous, v.last), ended
		}
	}
	s.mu.Unlock()
	go func() {
		defer close(ended)
		for _, earlier := range previous {
			<-earlier
		}
		result <- send()
	}()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return s.interrupted(ctx)
	}
}

// awaitVisits waits for the players' saves and leaves that are under way.
func (s *Server) awaitVisits(ctx context.Context) error {
	var pending []chan struct{}
	s.mu.Lock()
	for _, v := range s.visits {
		pending = append(pending, v.last)
	}
	s.mu.Unlock()
	for _, ended := range pending {
		select {
		case <-ended:
		case <-ctx.Done():
			return s.interrupted(ctx)
		}
	}
	return nil
}

func (s *Server) roster(kind string) wire.Roster {
	s.mu.Lock()
	defer s.mu.Unlock()
	// In one order, since the manager need not parse a heartbeat that repeats the last.
	players := slices.AppendSeq(make([]wire.Presence, 0, len(s.visits)), maps.Keys(s.visits))
	slices.SortFunc(players, func(a, b wire.Presence) int {
		return cmp.Or(cmp.Compare(a.Player, b.Player), cmp.Compare(a.Visit, b.Visit))
	})
	return wire.Roster{
		Header: wire.Header{Type: kind}, Players: players, Joinable: new(s.joinable), Unticketed: s.unticketed,
	}
}

// Trip says where players travel to.
type Trip struct {
	// Proxy is the id or code of another world of the realm, with its Password if it has one.
	// There, an empty Zone is the area that the first of them was in last.
	Proxy, Password string
	Zone            string
	// Position is where they arrive, encoded as JSON. If nil, it is their last one there.
	Position any
	// Wait is how long they may queue for seats. If 0, the manager's default applies.
	Wait time.Duration
}

// Travel seats players together in another zone or world. Save them first; then hand each their ticket and
// the connection, and call Leave. If they could not be seated in time they stay here,
// and CodeOf(err) is the reason of a join, such as wire.ReasonFull.
func (s *Server) Travel(ctx context.Context, trip Trip, visits ...*Visit) (wire.Tickets, error) {
	position, err := encodeOptional("position", trip.Position)
	if err != nil {
		return wire.Tickets{}, err
	}
	travel := &wire.Travel{Header: s.header("travel"), Zone: trip.Zone, Position: position}
	travel.Proxy, travel.Password = trip.Proxy, trip.Password
	if trip.Wait > 0 {
		travel.Wait = new(trip.Wait.Seconds())
	}
	for _, v := range visits {
		travel.Players = append(travel.Players, v.Player)
	}
	var tickets wire.Tickets
	err = s.call(ctx, &request{header: travel.Header, message: travel, reply: "tickets"}, &tickets)
	return tickets, err
}
