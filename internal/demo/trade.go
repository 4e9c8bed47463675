package demo

import (
	"context"
	"maps"

	"github.com/worldtree/worldtree/internal/demo/protocol"
	"github.com/worldtree/worldtree/sdk/go/game"
)

// firstBag is what a new character has.
var firstBag = protocol.Bag{"apple": 5, "coin": 20, "gem": 1}

// exchange returns a bag after a trade, or false if it lacks what it gives.
func exchange(bag, gives, gets protocol.Bag) (protocol.Bag, bool) {
	next := maps.Clone(bag)
	for kind, count := range gives {
		if count < 1 || next[kind] < count {
			return nil, false
		}
		if next[kind] -= count; next[kind] == 0 {
			delete(next, kind)
		}
	}
	for kind, count := range gets {
		next[kind] += count
	}
	return next, true
}

var notHere = refusal(protocol.Invalid, "that player is not here; name another from players")

// offer replaces the player's last offer. The room's lock is held.
func (r *room) offer(s *session, request protocol.Request) protocol.Event {
	other := r.sessions[request.Player]
	if other == nil || other == s {
		return notHere
	}
	if _, has := exchange(s.bag, request.Give, nil); !has || len(request.Give)+len(request.Take) == 0 {
		return refusal(protocol.Invalid, "offer 1 or more of what is in your bag, or ask for something")
	}
	s.offer = request
	other.send(protocol.Event{Type: protocol.Offered, Player: s.visit.Player, Name: s.avatar.Name, Trade: request.Trade})
	return protocol.Event{Type: protocol.Done}
}

// accept makes a trade as one commit. Both players' saves wait meanwhile, and the bags change only afterwards,
// so that no other save can hold half of it.
func (s *session) accept(ctx context.Context, request protocol.Request) protocol.Event {
	r := s.instance.room
	r.mu.Lock()
	from := r.sessions[request.Player]
	r.mu.Unlock()
	if from == nil || from == s {
		return notHere
	}
	first, second := s, from
	if first.visit.Player > second.visit.Player { // one order, so that two trades cannot wait for each other
		first, second = second, first
	}
	first.saving.Lock()
	defer first.saving.Unlock()
	second.saving.Lock()
	defer second.saving.Unlock()

	mine, theirs, refused := r.agree(s, from, request.Trade)
	if refused.Type != "" {
		return refused
	}
	_, err := s.instance.server.Commit(ctx,
		game.PlayerPart(s.visit, s.stateWith(mine)), game.PlayerPart(from.visit, from.stateWith(theirs)))
	if err != nil {
		s.report(err)
		return refusal(protocol.Unavailable, "the trade was not made, and nobody has lost anything")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	s.bag, from.bag = mine, theirs
	from.send(protocol.Event{Type: protocol.Traded, Bag: theirs, Name: s.avatar.Name})
	return protocol.Event{Type: protocol.Traded, Bag: mine, Name: from.avatar.Name}
}

// agree uses up an offer, and returns both bags as they would be, or a refusal.
func (r *room) agree(to, from *session, terms protocol.Trade) (toBag, fromBag protocol.Bag, _ protocol.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	offer := from.offer
	if r.sessions[to.visit.Player] != to || r.sessions[from.visit.Player] != from || to.frozen || from.frozen {
		return nil, nil, notHere
	}
	if offer.Player != to.visit.Player || !maps.Equal(offer.Give, terms.Give) || !maps.Equal(offer.Take, terms.Take) {
		return nil, nil, refusal(protocol.Invalid, "that offer no longer stands; ask for another")
	}
	from.offer = protocol.Request{}
	toBag, toHas := exchange(to.bag, terms.Take, terms.Give)
	fromBag, fromHas := exchange(from.bag, terms.Give, terms.Take)
	if !toHas || !fromHas {
		return nil, nil, refusal(protocol.Invalid, "one of you does not have what the trade asks for")
	}
	return toBag, fromBag, protocol.Event{}
}
