// Package check judges the record of a chaos run by worldtree's six promises. It does no I/O.
package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/worldtree/worldtree/chaos/record"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Promise is one of the six, each with the function that finds its breaches.
type Promise struct {
	Words    string
	Breaches func([]record.Entry) []string
}

// Promises are numbered from 1.
var Promises = []Promise{
	{"No instance holds more than max_players, and a ticket admits once.", allOf(overfull, reusedTickets)},
	{"A proxy has at most one live collection, and an archived one never changes.",
		allOf(duplicates, changedArchives, doubleRuns)},
	{"No acknowledged save is lost or overwritten by a stale writer.",
		allOf(playerSaves, worldSaves, folders, lastSaves)},
	{"No player is thrown out by a fault of the manager, Redis or PostgreSQL.", allOf(wrongfulKicks, failedGames)},
	{"Soon after the last fault, all are seated or told why not, counts are true, and nothing is left over.",
		allOf(lateRecoveries, failedJoins, harmedNeighbours)},
	{"The number of items in a realm never changes.", changedItems},
}

func allOf(checks ...func([]record.Entry) []string) func([]record.Entry) []string {
	return func(all []record.Entry) (found []string) {
		for _, check := range checks {
			found = append(found, check(all)...)
		}
		return found
	}
}

// Idle names what the record has none of, since a run in which nothing happened keeps any promise.
func Idle(all []record.Entry) (missing []record.Kind) {
	kinds := []record.Kind{
		record.Admit, record.SavePlayer, record.Save, record.Travel, record.Stop, record.Archived, record.Settle,
		record.Wake, record.Write, record.Snapshot, record.ReadFolder, record.Ended,
	}
	if len(of(all, record.Items)) > 0 { // an earlier release has no realms
		kinds = append(kinds, record.Commit, record.Crossing)
	}
	for _, kind := range kinds {
		if !slices.ContainsFunc(all, func(e record.Entry) bool { return e.Kind == kind && e.Outcome == record.OK }) {
			missing = append(missing, kind)
		}
	}
	return missing
}

func of(all []record.Entry, kinds ...record.Kind) []record.Entry {
	return slices.DeleteFunc(slices.Clone(all), func(e record.Entry) bool { return !slices.Contains(kinds, e.Kind) })
}

func acknowledged(all []record.Entry) []record.Entry {
	return slices.DeleteFunc(slices.Clone(all), func(e record.Entry) bool { return e.Outcome != record.OK })
}

func breach(e record.Entry, format string, args ...any) string {
	return fmt.Sprintf("%s (%s at %s)", fmt.Sprintf(format, args...), e.ID, e.Return.Format("15:04:05.000"))
}

// overfull counts those whom each game itself had in it. Two visits of one player are one seat.
func overfull(all []record.Entry) (found []string) {
	moves := acknowledged(of(all, record.Admit, record.Gone))
	slices.SortStableFunc(moves, func(a, b record.Entry) int { return a.Return.Compare(b.Return) })
	inside := map[string]map[string]int{}
	for _, e := range moves {
		if inside[e.Instance] == nil {
			inside[e.Instance] = map[string]int{}
		}
		visits := inside[e.Instance]
		if e.Kind == record.Gone {
			visits[e.Player]--
			if visits[e.Player] == 0 {
				delete(visits, e.Player)
			}
			continue
		}
		visits[e.Player]++
		if len(visits) > e.Max {
			found = append(found, breach(e, "instance %s held %d players of %d", e.Instance, len(visits), e.Max))
		}
	}
	return found
}

func reusedTickets(all []record.Entry) (found []string) {
	spent := map[string]bool{}
	for _, e := range acknowledged(of(all, record.Admit)) {
		if spent[e.Ticket] {
			found = append(found, breach(e, "a ticket of %s admitted again", e.Player))
		}
		spent[e.Ticket] = true
	}
	return found
}

func duplicates(all []record.Entry) (found []string) {
	for _, e := range of(all, record.Twins) {
		found = append(found, breach(e, "%s", e.Detail))
	}
	return found
}

// changedArchives finds an archived collection that looked different later, or whose games still got something done.
func changedArchives(all []record.Entry) (found []string) {
	first := map[string]record.Entry{}
	for _, e := range acknowledged(of(all, record.Archived, record.Admit, record.SavePlayer, record.Save)) {
		was, archived := first[e.Collection]
		switch {
		case e.Kind != record.Archived && archived:
			found = append(found, breach(e, "archived collection %s had a %s acknowledged", e.Collection, e.Kind))
		case e.Kind == record.Archived && !archived:
			first[e.Collection] = e
		case e.Kind == record.Archived && e.Value != was.Value:
			found = append(found, breach(e, "archived collection %s changed from %s to %s",
				e.Collection, was.Value, e.Value))
		}
	}
	return found
}

// wrongfulKicks finds the players who were thrown out although nobody had harmed their game, asked to stop
// their world, or shown a ticket elsewhere in their name.
func wrongfulKicks(all []record.Entry) (found []string) {
	causes, instances := of(all, record.Fault, record.Stop, record.Admit), instancesOf(all)
	for _, e := range of(all, record.Ousted) {
		mine := func(c record.Entry) bool {
			return c.Kind == record.Admit && c.Player == e.Player && (c.Proxy == e.Proxy || c.Detail != "")
		}
		var own record.Entry
		opened := func(c record.Entry) bool { return mine(c) && c.Proxy == e.Proxy && c.Visit == e.Visit }
		if at := slices.IndexFunc(causes, opened); at >= 0 {
			own = causes[at]
		}
		excuses := func(c record.Entry) bool {
			switch {
			case c.Call.After(e.Return):
				return false
			case c.Kind == record.Fault:
				return c.Instance == e.Instance
			case c.Kind == record.Stop:
				return c.Collection == cmp.Or(e.Collection, instances[e.Instance].Collection) ||
					c.Collection == "" && c.Proxy == e.Proxy
			}
			return strings.HasPrefix(e.Detail, "evict") && mine(c) && c.ID != own.ID && returned(c).After(own.Call)
		}
		if !slices.ContainsFunc(causes, excuses) {
			found = append(found, breach(e, "%s was thrown out of instance %s: %s", e.Player, e.Instance, e.Detail))
		}
	}
	return found
}

var never = time.Unix(1<<33, 0)

func returned(e record.Entry) time.Time {
	if e.Return.IsZero() {
		return never
	}
	return e.Return
}

func lateRecoveries(all []record.Entry) (found []string) {
	for _, e := range of(all, record.Settle) {
		if e.Outcome != record.OK {
			found = append(found, breach(e, "%s after %s: %s",
				e.Return.Sub(e.Call).Round(time.Second), e.Value, e.Detail))
		}
	}
	return found
}

func harmedNeighbours(all []record.Entry) (found []string) {
	for _, e := range of(all, record.Neighbour) {
		if e.Outcome != record.OK {
			found = append(found, breach(e, "during %s, %s", e.Value, e.Detail))
		}
	}
	return found
}

// failedJoins finds the joins that the SDK's retry rule did not see through. A player may end their own
// with an earlier call to give up, if that went unanswered and landed late.
func failedJoins(all []record.Entry) (found []string) {
	for _, e := range of(all, record.Seat) {
		gaveUp := e.Outcome == string(wire.Conflict) && slices.ContainsFunc(all, func(c record.Entry) bool {
			return c.Player == e.Player && c.Detail == "DELETE /v1/proxies/"+e.Proxy+"/join" && c.Outcome != "204" &&
				c.Call.Before(e.Call) && e.Return.Sub(c.Call) < 30*time.Second
		})
		if !gaveUp && !slices.Contains([]string{"", record.OK, record.GaveUp, string(wire.ProxyEnded)}, e.Outcome) {
			found = append(found, breach(e, "a join of %s failed with %s: %s", e.Player, e.Outcome, e.Detail))
		}
	}
	return found
}
