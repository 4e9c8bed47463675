package api

import (
	"hash/maphash"
	"sync/atomic"
	"time"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// class is a kind of work. Each has its own limit for each tier, so that a flood of one starves no other.
type class int

const (
	reads class = iota
	writes
	files
	joins
	waits
	sockets
	links
	transfers
	classes
)

var classNames = [classes]string{
	"reads", "writes", "page loads", "joins", "waiting calls", "event sockets", "links", "transfers",
}

// tier is a kind of caller.
type tier int

const (
	unauthenticated tier = iota
	players
	operators
	machines // games, hosts and registered servers
	tiers
)

func tierOf(by auth.Caller) tier {
	switch {
	case by.Anonymous():
		return unauthenticated
	case by.Role == auth.Player:
		return players
	case by.Staff():
		return operators
	}
	return machines
}

// bodyUnit is how much of a request's body counts as one more call.
const bodyUnit = 16 << 10

// gauge counts what is held.
type gauge struct{ atomic.Int32 }

// take adds n unless that would pass the limit. An empty gauge takes any n, or a body that weighs more than the limit
// could never be sent.
func (g *gauge) take(n, limit int32) bool {
	for {
		held := g.Load()
		if held > 0 && held+n > limit {
			return false
		}
		if g.CompareAndSwap(held, held+n) {
			return true
		}
	}
}

// load counts the calls and sockets under way on this replica. Every join passes here, so it uses atomics alone.
type load struct {
	limits [classes]int32
	held   [classes][tiers]gauge

	shed         [classes]atomic.Int64
	shedByPlayer atomic.Int64

	perPlayer int32
	seed      maphash.Seed
	// byPlayer is indexed by a hash, so it never grows. The few players who collide share a limit.
	byPlayer [1 << 16]gauge
}

func newLoad(l config.Limits) *load {
	made := &load{perPlayer: int32(l.CallsPerPlayer), seed: maphash.MakeSeed()}
	for kind, limit := range [classes]int{
		reads: l.Calls, writes: l.Calls, files: l.Calls, joins: l.Joins, waits: l.WaitingCalls,
		sockets: l.EventSockets, links: l.Links, transfers: l.Transfers,
	} {
		made.limits[kind] = int32(limit)
	}
	return made
}

// permit is one call's share of the load, which it holds until leave.
type permit struct {
	load         *load
	tier         tier
	weight       int32
	room, player *gauge
}

// enter takes room for a call, or refuses it at once. A player's calls also count against their own limit.
func (l *load) enter(kind class, t tier, player string, weight int32) (permit, error) {
	p := permit{load: l, tier: t, weight: weight, room: &l.held[kind][t]}
	if player != "" {
		p.player = &l.byPlayer[maphash.String(l.seed, player)%uint64(len(l.byPlayer))]
		if !p.player.take(1, l.perPlayer) {
			l.shedByPlayer.Add(1)
			return permit{}, world.Shed(wire.RateLimited, "this player has too many calls under way")
		}
	}
	if !p.room.take(weight, l.limits[kind]) {
		l.shed[kind].Add(1)
		p.room = nil
		p.leave()
		return permit{}, world.Shed(wire.Unavailable, "this replica has too many "+classNames[kind])
	}
	return p, nil
}

// wait recounts a call as a waiting one, and returns how long it may wait: 0 if too many already do.
func (p *permit) wait(asked time.Duration) time.Duration {
	room := &p.load.held[waits][p.tier]
	if asked <= 0 {
		return 0
	}
	if !room.take(1, p.load.limits[waits]) {
		p.load.shed[waits].Add(1)
		return 0
	}
	p.room.Add(-p.weight)
	p.room, p.weight = room, 1
	return asked
}

func (p *permit) leave() {
	if p.room != nil {
		p.room.Add(-p.weight)
	}
	if p.player != nil {
		p.player.Add(-1)
	}
}
