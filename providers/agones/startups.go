package agones

import "maps"

// startups counts the servers of each release that have ended before Ready, since one last was Ready.
//
// A game that exits with 0 leaves its server in the state Shutdown, but so does scaling a Fleet down. The difference
// is that only the first is replaced. So such a server counts once a new one is made that nothing else explains.
type startups struct {
	releases map[release]startup
	// expected counts, by Fleet, the new servers that a claim or a claimed server's end will cause.
	expected map[string]int
}

type startup struct{ failed, unreplaced int }

func newStartups() startups {
	return startups{releases: map[release]startup{}, expected: map[string]int{}}
}

// observe is given each change of a server in one of the installation's own Fleets. A nil server does not exist.
func (s startups) observe(before, after *gameServer) {
	if before != nil && before.inUse() != (after != nil && after.inUse()) {
		s.expected[before.release().fleet]++
	}
	if after == nil {
		return
	}
	r := after.release()
	tally := s.releases[r]
	switch state := after.Status.State; {
	case after.ready() && (before == nil || !before.ready()):
		delete(s.releases, r)
		delete(s.expected, r.fleet)
		return
	case before == nil && s.expected[r.fleet] > 0:
		s.expected[r.fleet]--
		return
	case before == nil && tally.unreplaced > 0:
		tally.unreplaced--
		tally.failed++
	case before == nil || !before.booting():
		return
	case state == stateShutdown:
		tally.unreplaced++
	case state == stateUnhealthy, state == stateError:
		tally.failed++
	default:
		return
	}
	s.releases[r] = tally
}

// forget is for a Fleet that changes its revision or goes, which shuts down servers that are sound.
func (s startups) forget(fleet string) {
	maps.DeleteFunc(s.releases, func(r release, _ startup) bool { return r.fleet == fleet })
	delete(s.expected, fleet)
}
