package demo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/worldtree/worldtree/internal/demo/protocol"
	"github.com/worldtree/worldtree/sdk/go/game"
)

// saveEvery bounds what a crash of the game can lose of a player.
const saveEvery = 5 * time.Second

// playerData is the data of a player's save.
type playerData struct {
	Counter int64  `json:"counter"`
	Name    string `json:"name"`
	// Area is the last one that the player was in, which a dungeon's gate leads back to.
	Area string       `json:"area,omitempty"`
	Bag  protocol.Bag `json:"bag,omitzero"`
}

// summary is what the page shows of a character.
type summary struct {
	World string       `json:"world"`
	Zone  string       `json:"zone"`
	Bag   protocol.Bag `json:"bag"`
}

// session is one admitted player.
type session struct {
	*socket
	instance *instance
	visit    *game.Visit
	area     string
	gates    protocol.Gates

	dirty    chan struct{} // the player has changed since their last save
	replaced chan struct{} // closed when a later visit of theirs enters
	edits    atomic.Int32  // that the keeper has yet to answer
	edited   chan struct{}
	trips    chan trip  // holds at most the one that froze the player
	saving   sync.Mutex // keeps an older state from being sent after a newer
	saidAt   time.Time  // belongs to listen

	// The room's lock guards these.
	avatar  protocol.Avatar
	counter int64
	frozen  bool // while they wait at a gate
	// bag is nil outside a realm. It is replaced, and never changed.
	bag   protocol.Bag
	offer protocol.Request
}

func newSession(i *instance, socket *socket, visit *game.Visit, name string) *session {
	// A save that is missing or another game's gives a fresh start.
	var data playerData
	_ = json.Unmarshal(visit.Data, &data)
	at := i.room.terrain.Spawn
	if json.Unmarshal(visit.Position, &at) != nil || !i.room.terrain.Open(at) {
		at = i.room.terrain.Spawn
	}
	area := homeArea(i.room.start, data.Area)
	if visit.CharacterID == "" {
		data.Bag = nil
	} else if name = visit.Character; data.Bag == nil {
		data.Bag = firstBag
	}
	return &session{
		area: area, gates: gates(i.room.start, area), trips: make(chan trip, 1),
		socket: socket, instance: i, visit: visit, counter: data.Counter, bag: data.Bag,
		avatar: protocol.Avatar{Player: visit.Player, Name: cmp.Or(name, data.Name, visit.Player), Tile: at},
		dirty:  make(chan struct{}, 1), replaced: make(chan struct{}), edited: make(chan struct{}, 1),
	}
}

// play lasts until the player has left and is saved.
func (s *session) play(ctx context.Context) {
	i := s.instance
	byes, dropped := make(chan protocol.Request, 1), make(chan struct{})
	go s.listen(ctx, byes, dropped)
	saving, stopSaving := context.WithCancel(ctx)
	departures := make(chan protocol.Event, 1)
	var savers sync.WaitGroup
	savers.Go(func() { s.keepSaved(saving) })
	savers.Go(func() { s.awaitTrips(saving, departures) })

	var bye *protocol.Request
	var departure *protocol.Event
	leave := i.server.Leave
	select {
	case request := <-byes:
		bye = &request
	case event := <-departures:
		departure = &event
	case <-dropped:
		leave = i.server.Dropped
	case <-s.ctx.Done():
		leave = i.server.Dropped
	case <-s.visit.Evicted():
		s.send(protocol.Event{Type: protocol.Evicted, Reason: s.visit.EvictReason()})
	case <-s.replaced:
		s.send(protocol.Event{Type: protocol.Evicted, Reason: "you joined again"})
	case <-i.closed:
	}
	i.room.exit(s)
	stopSaving()
	savers.Wait() // so that an older state cannot be sent after the last

	s.saving.Lock() // a trade may be under way
	err := leave(ctx, s.visit, s.state())
	s.saving.Unlock()
	s.report(err)
	if game.CodeOf(err) != "" && !errors.Is(err, game.ErrStaleVisit) {
		s.report(leave(ctx, s.visit, game.PlayerSave{})) // the seat must be freed all the same
	}
	if bye != nil {
		s.answerBye(bye.ID, err)
	}
	if departure != nil {
		// After the leave, so that the admission over there has no visit to wait for.
		s.awaitEdits()
		s.send(*departure)
	}
}

func (s *session) listen(ctx context.Context, byes chan<- protocol.Request, dropped chan<- struct{}) {
	for {
		request, err := s.read(ctx)
		switch {
		case errors.Is(err, errMalformed):
			s.answer(request.ID, refusal(protocol.Invalid, "%v", err))
		case err != nil:
			close(dropped)
			return
		case request.Type == protocol.Bye:
			byes <- request
			return
		case request.Type == protocol.Say && s.visit.CharacterID != "":
			s.answer(request.ID, s.say(ctx, request.Text))
		case request.Type == protocol.Accept && s.visit.CharacterID != "":
			s.answer(request.ID, s.accept(ctx, request))
		default:
			s.instance.room.act(s, request)
		}
	}
}

func (s *session) awaitEdits() {
	for s.edits.Load() > 0 {
		<-s.edited
	}
}

// answerBye comes after the answers to the player's edits.
func (s *session) answerBye(id int64, err error) {
	s.awaitEdits()
	if err != nil {
		s.answer(id, refusal(protocol.Unavailable, "you have left, but your last changes could not be saved"))
		return
	}
	s.answer(id, protocol.Event{Type: protocol.Bye})
}

func (s *session) keepSaved(ctx context.Context) {
	for {
		select {
		case <-s.dirty:
		case <-ctx.Done():
			return
		}
		select {
		case <-time.After(saveEvery):
		case <-ctx.Done():
			return
		}
		select {
		case <-s.dirty: // this save covers it
		default:
		}
		if err := s.save(ctx); ctx.Err() == nil {
			s.report(err)
		}
	}
}

func (s *session) save(ctx context.Context) error {
	s.saving.Lock()
	defer s.saving.Unlock()
	return s.instance.server.SavePlayer(ctx, s.visit, s.state())
}

func (s *session) state() game.PlayerSave { return s.stateWith(nil) }

// stateWith is the player's save, with another bag unless that is nil.
func (s *session) stateWith(bag protocol.Bag) game.PlayerSave {
	r := s.instance.room
	r.mu.Lock()
	defer r.mu.Unlock()
	if bag == nil {
		bag = s.bag
	}
	save := game.PlayerSave{
		Data:     playerData{Counter: s.counter, Name: s.avatar.Name, Area: s.area, Bag: bag},
		Position: s.avatar.Tile,
	}
	if bag != nil {
		save.Summary = summary{World: r.start.Proxy.Name, Zone: r.start.Zone, Bag: bag}
	}
	return save
}

func (s *session) report(err error) {
	if err != nil {
		s.instance.log.Warn("could not save a player", "player", s.visit.Player, "error", err)
	}
}
