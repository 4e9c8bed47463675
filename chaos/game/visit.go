//go:build unix

package game

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/worldtree/worldtree/chaos/record"
	sdk "github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const autosave = 500 * time.Millisecond

// Calls to the manager outlast any outage, as a careful game's do.
var noDeadline = context.Background()

// servePlayer serves one player, from their admission to their leave.
func (r *room) servePlayer(first Ask, in *json.Decoder, out *json.Encoder) {
	say := func(a Answer) { _ = out.Encode(a) } // a player who has gone is noticed by the reader
	r.busy.RLock()
	defer r.busy.RUnlock()
	v, err := r.admit(first)
	if err != nil {
		say(Answer{Refused: outcome(err)})
		return
	}
	say(Answer{Collection: r.Start().CollectionID, Instance: r.Start().InstanceID, Visit: v.Number})

	asks := make(chan Ask, 16)
	go func() {
		defer close(asks)
		for ask := (Ask{}); in.Decode(&ask) == nil; {
			asks <- ask
		}
	}()
	tick := time.NewTicker(autosave)
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
			_ = r.save(v, r.SavePlayer, false) // a stale visit is about to be evicted
		case <-v.Evicted():
			say(Answer{Bye: "evict: " + v.EvictReason()})
			r.leave(v, r.Leave)
			return
		case <-r.open.Done():
			say(Answer{Bye: context.Cause(r.open).Error()})
			r.leave(v, r.Leave)
			return
		case ask, connected := <-asks:
			switch {
			case !connected:
				r.leave(v, r.Dropped)
				return
			case ask.Do == Leave:
				r.leave(v, r.Leave)
				say(Answer{})
				return
			}
			say(r.do(v, ask))
		}
	}
}

func (r *room) do(v *sdk.Visit, ask Ask) (a Answer) {
	err := r.save(v, r.SavePlayer, false)
	switch {
	case ask.Do == Trade: // also in a visit that has ended, which the manager must refuse
		err = r.trade(v)
	case ask.Do == Loot:
		err = r.loot(v)
	case err == nil && ask.Do == Build:
		err = r.build()
	case err == nil && ask.Do == Travel:
		kind := record.Travel
		if ask.Proxy != "" {
			kind = record.Crossing
		}
		call := r.begin(record.Entry{Kind: kind, Player: v.Player, Visit: v.Number, Detail: ask.Zone})
		a.Tickets = &wire.Tickets{}
		*a.Tickets, err = r.Travel(noDeadline, sdk.Trip{Proxy: ask.Proxy, Zone: ask.Zone, Wait: time.Second}, v)
		r.end(call, err)
	}
	if err != nil {
		return Answer{Refused: outcome(err)}
	}
	return a
}

func (r *room) admit(ask Ask) (*sdk.Visit, error) {
	call := r.begin(record.Entry{
		Kind: record.Admit, Player: ask.Player, Ticket: ask.Ticket, Max: r.Start().MaxPlayers, Detail: r.Start().Proxy.Realm,
	})
	v, err := r.Admit(noDeadline, ask.Ticket)
	if err == nil {
		call.Player, call.Visit, call.Value = v.Player, v.Number, Value(v.Data)
		r.setPresent(v, true)
	}
	if err == nil && v.CharacterID != "" { // promise 6 judges its save
		call.Value, err = "", r.market.enter(v)
	}
	r.end(call, err)
	return v, err
}

type saver func(context.Context, *sdk.Visit, sdk.PlayerSave) error

func (r *room) save(v *sdk.Visit, how saver, last bool) error {
	if v.CharacterID != "" {
		return r.market.save(v, how, last)
	}
	call := r.begin(record.Entry{Kind: record.SavePlayer, Player: v.Player, Visit: v.Number, Value: r.log.Unique()})
	err := how(noDeadline, v, sdk.PlayerSave{Data: call.Value})
	r.end(call, err)
	return err
}

func (r *room) leave(v *sdk.Visit, how saver) {
	r.setPresent(v, false)
	r.log.Note(r.withIDs(record.Entry{Kind: record.Gone, Player: v.Player, Visit: v.Number}))
	_ = r.save(v, how, true) // recorded
}

func (r *room) build() error {
	call := r.begin(record.Entry{Kind: record.Load})
	saved, err := r.Load(noDeadline, wire.ScopeWorld, WorldKey)
	call.Revision, call.Value = saved.Revision, Value(saved.Data)
	r.end(call, err)
	if err != nil {
		return err
	}
	call = r.begin(record.Entry{Kind: record.Save, Revision: saved.Revision, Value: r.log.Unique()})
	_, err = r.Save(noDeadline, wire.ScopeWorld, WorldKey, saved.Revision, call.Value)
	r.end(call, err)
	return err
}

func (r *room) withIDs(e record.Entry) record.Entry {
	start := r.Start()
	e.Proxy, e.Collection, e.Instance = start.Proxy.ID, start.CollectionID, start.InstanceID
	return e
}

func (r *room) begin(e record.Entry) *record.Entry {
	call := r.log.Begin(r.withIDs(e))
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls[call] = true
	return call
}

func (r *room) end(call *record.Entry, err error) {
	r.log.End(call, outcome(err))
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.calls, call)
}

func outcome(err error) string {
	if err == nil {
		return record.OK
	}
	return cmp.Or(string(sdk.CodeOf(err)), record.Failed)
}

// Value reads a save as the record has it. One that no game wrote stays as it is, and so matches no write.
func Value(data json.RawMessage) (value string) {
	if len(data) > 0 && json.Unmarshal(data, &value) != nil {
		return string(data)
	}
	return value
}
