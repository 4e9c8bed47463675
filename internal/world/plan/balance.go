package plan

import (
	"slices"
	"time"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// reconnectGrace is how long the seats of an instance whose link has dropped still count as supply.
const reconnectGrace = 15 * time.Second

// balance is one zone's supply against its demand. Growing and shrinking read the same one,
// so that neither undoes the other.
type balance struct {
	zone              world.Zone
	minShards, active int
	// withRoom holds the shards with room under their soft cap, and crowded says that one has reached it.
	withRoom map[string]bool
	crowded  bool
	// awaited holds the instances that somebody in the queue will be seated in, and lacking what the others need.
	awaited map[string]bool
	lacking []Start
}

// balanceOf counts starting instances as supply, so that a slow start is not ordered twice.
func (p *planner) balanceOf(z world.Zone) *balance {
	b := &balance{zone: z, withRoom: map[string]bool{}, awaited: map[string]bool{}}
	active := slices.DeleteFunc(slices.Clone(p.zones[z.Name]), func(i Instance) bool {
		return !i.active() || !i.serves(z)
	})
	if z.Kind == world.Dungeon {
		b.active = len(active)
		b.matchClaims(p.Queues[z.Name], active)
		return b
	}

	b.minShards, b.active = p.minShards(z), len(active)
	free := make([]int, len(active))
	for n, i := range active {
		free[n] = p.free(i)
		if z.SoftCap > 0 && i.SoftCap > 0 && i.used() >= i.SoftCap {
			b.crowded = true
		} else if free[n] > 0 {
			b.withRoom[i.ID] = true
		}
	}
	left := seat(p.Queues[z.Name], slices.Clone(free), z.MaxPlayers)
	for n, i := range active {
		b.awaited[i.ID] = left[n] < free[n]
	}
	b.lacking = make([]Start, len(left)-len(free))
	return b
}

// free counts the seats that a shard has, or soon will.
func (p *planner) free(i Instance) int {
	switch {
	case i.Claim != "", i.Seats != nil && !i.Seats.Joinable:
		return 0
	case i.State == wire.Ready && (i.Seats == nil || !i.Seats.Offered) &&
		p.reached(later(i.SeenAt, p.HealthySince).Add(reconnectGrace)):
		return 0
	}
	return max(i.MaxPlayers-i.used(), 0)
}

// seat takes a queue's seats from free, each group's from one shard, and adds shards of a size as it must.
func seat(q Queue, free []int, size int) []int {
	lone := q.Players
	for _, g := range q.Groups {
		lone -= g.Size
		if at := slices.IndexFunc(free, func(seats int) bool { return seats >= g.Size }); at >= 0 {
			free[at] -= g.Size
		} else if g.Size <= size {
			free = append(free, size-g.Size)
		}
	}
	for at := 0; lone > 0; at++ {
		if at == len(free) {
			free = append(free, size)
		}
		taken := min(lone, free[at])
		lone, free[at] = lone-taken, free[at]-taken
	}
	return free
}

// matchClaims finds each waiting group's dungeon. A lone player's claim leads to any that they entered.
func (b *balance) matchClaims(q Queue, active []Instance) {
	dungeons := map[string][]string{}
	for _, i := range active {
		dungeons[i.Claim] = append(dungeons[i.Claim], i.ID)
		for _, member := range i.Members {
			dungeons[world.SoloClaim(member)] = append(dungeons[world.SoloClaim(member)], i.ID)
		}
	}
	for _, g := range q.Groups {
		ids, found := dungeons[g.Claim]
		if !found && g.Claim != "" {
			dungeons[g.Claim] = nil
			b.lacking = append(b.lacking, Start{Claim: g.Claim, Members: g.Members})
		}
		for _, id := range ids {
			b.awaited[id] = true
		}
	}
}

// wanted lists the instances that the zone should gain.
func (b *balance) wanted() []Start {
	shards := max(b.minShards-b.active, count(b.crowded && len(b.withRoom) == 0))
	return append(b.lacking, make([]Start, max(shards-len(b.lacking), 0))...)
}

// remove takes an empty instance out of the supply, unless the rules would then start it again.
func (b *balance) remove(i Instance) bool {
	if !i.serves(b.zone) {
		return true
	}
	lastRoom := b.crowded && len(b.withRoom) == count(b.withRoom[i.ID])
	if b.awaited[i.ID] || i.Claim == "" && (b.active <= b.minShards || lastRoom || len(b.lacking) > 0) {
		return false
	}
	b.active--
	delete(b.withRoom, i.ID)
	return true
}

func count(yes bool) int {
	if yes {
		return 1
	}
	return 0
}
