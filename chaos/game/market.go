//go:build unix

package game

import (
	"cmp"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/worldtree/worldtree/chaos/record"
	sdk "github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// ChestKey names the save of a realm's world that all its shards take items from, and put them in.
const ChestKey = "chest"

// Items is the save of a character or a chest. No two items in the realm have one name.
type Items []string

// market is what a room's characters carry. Its lock is held from before a save is built until it is answered, and a
// bag changes only once its commit has, as the manual asks of a game.
type market struct {
	mu   sync.Mutex
	bags map[*sdk.Visit]Items
}

func (m *market) enter(v *sdk.Visit) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	var bag Items
	err := json.Unmarshal(v.Data, &bag)
	m.bags[v] = bag
	return err
}

func (m *market) save(v *sdk.Visit, how saver, last bool) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	bag := m.bags[v]
	if last {
		delete(m.bags, v)
	}
	return how(noDeadline, v, sdk.PlayerSave{Data: bag})
}

// shuffle deals the items of two saves anew.
func shuffle(a, b Items) (Items, Items) {
	all := append(append(Items{}, a...), b...)
	rand.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	cut := rand.N(len(all) + 1)
	return all[:cut:cut], all[cut:]
}

// trade is with anybody else in the room, whose visit may have ended unknown to it.
func (r *room) trade(v *sdk.Visit) error {
	m := &r.market
	m.mu.Lock()
	defer m.mu.Unlock()
	others := slices.DeleteFunc(slices.Collect(maps.Keys(m.bags)), func(o *sdk.Visit) bool { return o.Player == v.Player })
	if len(others) == 0 {
		return nil
	}
	other := others[rand.N(len(others))]
	mine, theirs := shuffle(m.bags[v], m.bags[other])
	err := r.commit(v, mine, sdk.PlayerPart(other, sdk.PlayerSave{Data: theirs}))
	if err == nil {
		m.bags[other] = theirs
	}
	return err
}

func (r *room) loot(v *sdk.Visit) error {
	var chest Items
	saved, err := r.Load(noDeadline, wire.ScopeWorld, ChestKey)
	if err := cmp.Or(err, json.Unmarshal(saved.Data, &chest)); err != nil {
		return err
	}
	time.Sleep(rand.N(100 * time.Millisecond)) // so that other shards often come first
	r.market.mu.Lock()
	defer r.market.mu.Unlock()
	mine, left := shuffle(r.market.bags[v], chest)
	return r.commit(v, mine, sdk.SharedPart(wire.ScopeWorld, ChestKey, saved.Revision, left))
}

func (r *room) commit(v *sdk.Visit, bag Items, other sdk.Part) error {
	call := r.begin(record.Entry{Kind: record.Commit, Player: v.Player, Visit: v.Number})
	_, err := r.Commit(noDeadline, sdk.PlayerPart(v, sdk.PlayerSave{Data: bag}), other)
	r.end(call, err)
	if err == nil {
		r.market.bags[v] = bag
	}
	return err
}
