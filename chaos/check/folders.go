package check

import (
	"cmp"
	"slices"

	"github.com/worldtree/worldtree/chaos/record"
)

// folders finds the wakes, and the final reads, whose folder lacks something that had been confirmed as saved.
// Each write names the value that it replaced, so a value stands for all the writes that led to it.
func folders(all []record.Entry) (found []string) {
	instances, confirmed := instancesOf(all), confirmations(all)
	replaced := map[string]string{}
	for _, e := range of(all, record.Write) {
		replaced[e.Value] = e.Detail
	}
	for _, e := range acknowledged(of(all, record.Wake, record.ReadFolder)) {
		proxy, has := cmp.Or(e.Proxy, instances[e.Instance].Proxy), map[string]bool{"": true}
		for value := e.Value; !has[value]; value = replaced[value] {
			has[value] = true
		}
		lost := slices.IndexFunc(confirmed, func(c record.Entry) bool {
			return c.Proxy == proxy && c.Return.Before(e.Call) && !has[c.Value]
		})
		if lost >= 0 {
			found = append(found, breach(e, "a %s of proxy %s found %q, which lacks the confirmed %q",
				e.Kind, proxy, e.Value, confirmed[lost].Value))
		}
	}
	return found
}

// confirmations lists what the manager has vouched for:
// each snapshot that it gave out, and the last write of each run that it calls saved.
func confirmations(all []record.Entry) []record.Entry {
	confirmed, last := acknowledged(of(all, record.Snapshot)), lastWrites(all)
	for _, e := range acknowledged(of(all, record.Ended)) {
		if write, wrote := last[e.Instance]; wrote {
			e.Value = write.Value
			confirmed = append(confirmed, e)
		}
	}
	return confirmed
}

// lastWrites gives each instance's last finished write.
func lastWrites(all []record.Entry) map[string]record.Entry {
	last := map[string]record.Entry{}
	for _, e := range acknowledged(of(all, record.Write)) {
		last[e.Instance] = e
	}
	return last
}

// doubleRuns finds a world that woke while an earlier game of it was still writing. That is allowed only of
// a game that the manager has given up on, and that has a folder of its own:
// nothing can reach a machine that is cut off.
func doubleRuns(all []record.Entry) (found []string) {
	instances, last, wakes := instancesOf(all), lastWrites(all), of(all, record.Wake)
	for n, e := range wakes {
		proxy := instances[e.Instance].Proxy
		for _, earlier := range wakes[:n] {
			switch old := instances[earlier.Instance]; {
			case old.Proxy != proxy || !last[old.Instance].Call.After(e.Return):
			case earlier.Detail == e.Detail:
				found = append(found, breach(e, "proxy %s ran twice in one folder, as instances %s and %s",
					proxy, old.Instance, e.Instance))
			case returned(old).After(e.Call):
				found = append(found, breach(e, "proxy %s ran twice, as the live instances %s and %s",
					proxy, old.Instance, e.Instance))
			}
		}
	}
	return found
}
