package link

import (
	"maps"
	"slices"
	"time"

	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// listed is the visits that a game may have in it, each with the time of its admission until a roster names it.
// It may have several of one player, since an evicted visit fills its seat until the game lets it go.
type listed map[wire.Presence]time.Time

// players names the player of each visit, so one may appear twice.
func (l listed) players() []string {
	players := make([]string, 0, len(l))
	for present := range l {
		players = append(players, present.Player)
	}
	return players
}

func (l listed) hasEarlier(than wire.Presence) bool {
	for present := range l {
		if present.Visit < than.Visit && present.Player == than.Player {
			return true
		}
	}
	return false
}

func (l listed) hasAll(open postgres.OpenVisits) bool {
	for n, player := range open.Players {
		if _, has := l[wire.Presence{Player: player, Visit: open.Numbers[n]}]; !has {
			return false
		}
	}
	return true
}

// after returns what is listed once a roster with no repeats has come, and whether those are the same visits: the roster
// without the visits that have left, and the visits admitted after cutoff, of which the game may not have heard yet.
func (l listed) after(roster []wire.Presence, left map[wire.Presence]time.Time, cutoff time.Time) (_ listed, same bool) {
	differs := func(present wire.Presence) bool {
		admitted, has := l[present]
		_, gone := left[present]
		return !has || !admitted.IsZero() || gone
	}
	if len(roster) == len(l) && !slices.ContainsFunc(roster, differs) {
		return l, true
	}
	next := make(listed, len(roster))
	for present, admitted := range l {
		if admitted.After(cutoff) {
			next[present] = admitted
		}
	}
	for _, present := range roster {
		if _, gone := left[present]; !gone {
			next[present] = time.Time{}
		}
	}
	return next, maps.EqualFunc(l, next, func(time.Time, time.Time) bool { return true })
}
