package check

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/worldtree/worldtree/chaos/record"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const searchTimeout = time.Minute

// register is one save. count is the world's revision, or the player's latest visit.
type register struct {
	count int64
	value string
}

// A player's save is read by an admission, which also shuts out every earlier visit.
func playerStep(r register, e record.Entry) (bool, register) {
	switch e.Kind {
	case record.Admit:
		return e.Visit > r.count && e.Value == r.value, register{e.Visit, r.value}
	case record.SavePlayer:
		return e.Visit == r.count, register{r.count, e.Value}
	}
	return e.Value == r.value, r
}

// A world's save is replaced only at the revision that its writer read.
func worldStep(r register, e record.Entry) (bool, register) {
	switch {
	case e.Kind == record.Load:
		return r == register{e.Revision, e.Value}, r
	case e.Outcome == string(wire.Conflict):
		return e.Revision != r.count, r
	}
	return e.Revision == r.count, register{r.count + 1, e.Value}
}

func playerSaves(all []record.Entry) []string {
	calls := of(all, record.Admit, record.SavePlayer, record.ReadPlayer)
	return linearize(calls, playerStep, func(e record.Entry) string {
		return fmt.Sprintf("the save of %s in proxy %s", e.Player, e.Proxy)
	})
}

func worldSaves(all []record.Entry) []string {
	return linearize(of(all, record.Load, record.Save), worldStep, func(e record.Entry) string {
		return "the save of proxy " + e.Proxy
	})
}

// linearize asks porcupine, for each save, whether its calls can be put in one order that step allows.
func linearize(
	all []record.Entry, step func(register, record.Entry) (bool, register), name func(record.Entry) string,
) (found []string) {
	model := porcupine.Model{
		Init: func() any { return register{} },
		Step: func(state, input, _ any) (bool, any) { return step(state.(register), input.(record.Entry)) },
	}
	histories := map[string][]porcupine.Operation{}
	for _, e := range resolveWrites(all) {
		histories[name(e)] = append(histories[name(e)], porcupine.Operation{
			Input: e, Call: e.Call.UnixNano(), Return: e.Return.UnixNano(),
		})
	}
	for _, save := range slices.Sorted(maps.Keys(histories)) {
		switch result, info := porcupine.CheckOperationsVerbose(model, histories[save], searchTimeout); result {
		case porcupine.Illegal:
			found = append(found, breach(stuckAt(histories[save], info), "%s is not linearizable", save))
		case porcupine.Unknown:
			found = append(found, save+" could not be checked in time")
		}
	}
	return found
}

// resolveWrites resolves the writes that were not acknowledged, which may have landed all the same. Values are
// unique and each writer reads first, so such a write matters only if somebody read it, and landed before that.
func resolveWrites(all []record.Entry) (known []record.Entry) {
	writes := func(e record.Entry) bool { return e.Kind == record.Save || e.Kind == record.SavePlayer }
	read := map[string]time.Time{}
	for _, e := range acknowledged(all) {
		if at, seen := read[e.Value]; !writes(e) && (!seen || e.Return.Before(at)) {
			read[e.Value] = e.Return
		}
	}
	for _, e := range all {
		at, seen := read[e.Value]
		switch {
		case e.Outcome == record.OK:
		case writes(e) && seen:
			e.Return, e.Outcome = at, record.OK
		case e.Outcome != string(wire.Conflict):
			continue
		}
		known = append(known, e)
	}
	return known
}

// stuckAt returns the earliest call that the longest order leaves out.
func stuckAt(history []porcupine.Operation, info porcupine.LinearizationInfo) record.Entry {
	var longest []int
	for _, order := range info.PartialLinearizations()[0] {
		if len(order) > len(longest) {
			longest = order
		}
	}
	slices.Sort(longest)
	at := 0
	for at < len(longest) && longest[at] == at {
		at++
	}
	return history[min(at, len(history)-1)].Input.(record.Entry)
}
