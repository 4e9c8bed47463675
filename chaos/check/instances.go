package check

import (
	"slices"

	"github.com/worldtree/worldtree/chaos/record"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// instancesOf gives each instance's Ended entry by its id.
func instancesOf(all []record.Entry) map[string]record.Entry {
	instances := map[string]record.Entry{}
	for _, e := range of(all, record.Ended) {
		instances[e.Instance] = e
	}
	return instances
}

// harmed reports whether a fault was aimed at an instance, or made its world misbehave.
func harmed(faults []record.Entry, instance record.Entry) bool {
	return slices.ContainsFunc(faults, func(f record.Entry) bool {
		return f.Instance == instance.Instance || f.Proxy != "" && f.Proxy == instance.Proxy
	})
}

// failedGames finds the sound games that the manager took for failed, whether or not anybody was in them.
func failedGames(all []record.Entry) (found []string) {
	faults := of(all, record.Fault)
	for _, e := range of(all, record.Ended) {
		if e.Value == string(wire.Failed) && e.Outcome != record.NeverReady && !harmed(faults, e) {
			found = append(found, breach(e, "instance %s was failed: %s", e.Instance, e.Detail))
		}
	}
	return found
}

// lastSaves finds the sound games that were drained with time to spare, and still ended unsaved.
func lastSaves(all []record.Entry) (found []string) {
	faults, instances := of(all, record.Fault), instancesOf(all)
	for _, drain := range of(all, record.Drain) {
		if e := instances[drain.Instance]; e.Outcome == record.Unsaved && !harmed(faults, e) {
			found = append(found, breach(e, "instance %s lost its last save during %s: %s",
				e.Instance, drain.Value, e.Detail))
		}
	}
	return found
}
