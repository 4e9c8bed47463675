package world

import "github.com/worldtree/worldtree/sdk/go/wire"

// CheckSaveKey refuses what cannot name a save.
func CheckSaveKey(scope, key string) error {
	if scope != wire.ScopeWorld && scope != wire.ScopeZone && scope != wire.ScopePlayer {
		return Invalid("scope", "%.40q is unknown; use world, zone or player", scope)
	}
	return CheckRequired("key", key, MaxKey)
}

// SaveConflict refuses a save that names a revision other than the current one.
func SaveConflict(named, current int64) error {
	return Refuse(wire.Conflict, "the save is at revision %d, not %d; load it, merge, and save again", current, named)
}

// EraKept reports whether a proxy still has the saves of an era. Those below 0 are snapshots, which are never pruned.
func EraKept(era, keptFrom int) bool { return era < 0 || era >= keptFrom }
