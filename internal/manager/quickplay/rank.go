package quickplay

import (
	"cmp"
	"slices"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// A rank is 0 for the nearest regions, else a ping or one of these. Lower is better.
const (
	unpinged = maxPing + 1 + iota
	nowhere  // a world with no region, where there are several
	troubled // it would have to start a game, and probably cannot
)

const (
	// near is by how many milliseconds a region may be slower than the best, and count as equal.
	near = 30
	// failingWorlds is how many must fail in a region before the fault is taken to be the region's.
	failingWorlds = 2
)

// ranking orders worlds and regions for one caller.
type ranking struct {
	pings map[string]float64
	// named holds the regions with room, nearest first, and anywhere says that some provider has room for any.
	named    []string
	anywhere bool
	// barred holds the regions that seem to have room but start no games, and failing the worlds that cannot.
	barred, failing map[string]bool
}

func newRanking(pings map[string]float64, room []wire.Region, troubles []db.QuickTroublesRow) ranking {
	r := ranking{pings: pings, barred: map[string]bool{}, failing: map[string]bool{}}
	failures := map[string]int{}
	for _, t := range troubles {
		r.failing[t.ID] = true
		if t.Owner == "" {
			failures[t.Region]++
		}
		r.barred[t.Region] = r.barred[t.Region] || t.Starved || failures[t.Region] >= failingWorlds
	}
	for _, region := range room {
		switch {
		case r.barred[region.Name]:
		case region.Name == "":
			r.anywhere = true
		default:
			r.named = append(r.named, region.Name)
		}
	}
	slices.SortStableFunc(r.named, func(a, b string) int { return cmp.Compare(r.ping(a), r.ping(b)) })
	return r
}

func (r ranking) ping(region string) float64 {
	if ping, ok := r.pings[region]; ok {
		return ping
	}
	return unpinged
}

// best returns the region in which to make a world, if any has room.
func (r ranking) best() (region string, ok bool) {
	if len(r.named) > 0 {
		return r.named[0], true
	}
	return "", r.anywhere
}

func (r ranking) ofRegion(region string) float64 {
	best, _ := r.best()
	if region == "" {
		if len(r.named) > 1 {
			return nowhere
		}
		region = best
	}
	if ping := r.ping(region); ping == unpinged || ping > r.ping(best)+near || r.ping(best) == unpinged {
		return ping
	}
	return 0
}

// ofWorld asks for room in the region only if the world's games have no seats: theirs need none.
func (r ranking) ofWorld(w db.QuickWorldsRow) float64 {
	elsewhere := r.anywhere || w.Region == "" && len(r.named) > 0
	room := slices.Contains(r.named, w.Region) || !r.barred[w.Region] && elsewhere
	if !w.Served && (!room || r.failing[w.ID]) {
		return troubled
	}
	return r.ofRegion(w.Region)
}

// within returns the worlds of at most a rank, best first. Equals keep their order, which is by fill.
func (r ranking) within(worlds []db.QuickWorldsRow, worst float64) []db.QuickWorldsRow {
	worlds = slices.DeleteFunc(worlds, func(w db.QuickWorldsRow) bool { return r.ofWorld(w) > worst })
	slices.SortStableFunc(worlds, func(a, b db.QuickWorldsRow) int { return cmp.Compare(r.ofWorld(a), r.ofWorld(b)) })
	return worlds
}
