package world

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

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

// CheckData refuses a save's JSON that is missing or too large.
func CheckData(data []byte) error {
	if data == nil {
		return Invalid("data", "is missing; give any JSON")
	}
	return CheckSize("data", len(data), wire.MaxSave)
}

// Online refuses a change to a player's save or character that their game would write over.
func Online(who string) error {
	return Refuse(wire.CharacterOnline, "%q is online, so nothing was changed; "+
		"try again when they have left, or have their game make the change", who)
}

// NilIfNull treats null as left out, so that an engine that writes every field wipes no player's save.
func NilIfNull(value json.RawMessage) []byte {
	if string(value) == "null" {
		return nil
	}
	return value
}

// CheckSave refuses what no game may save. It also takes out the optional values that are null.
func CheckSave(p *wire.Part) error {
	if err := cmp.Or(CheckSaveKey(p.Scope, p.Key), CheckData(p.Data)); err != nil {
		return err
	}
	if p.Scope != wire.ScopePlayer {
		p.Position, p.Summary = nil, nil
		return nil
	}
	return CheckPlayerSave("key", p)
}

// CheckPlayerSave is CheckSave for one that need have no data. field is what its key is called.
func CheckPlayerSave(field string, p *wire.Part) error {
	if p.Visit < 1 {
		return Invalid("visit", "is missing; give the one from `admitted`")
	}
	p.Position, p.Summary = NilIfNull(p.Position), NilIfNull(p.Summary)
	return cmp.Or(
		CheckRequired(field, p.Key, MaxKey),
		CheckSize("data", len(p.Data), wire.MaxSave),
		CheckSize("position", len(p.Position), MaxPosition),
		CheckSize("summary", len(p.Summary), wire.MaxSummary),
	)
}

// CheckCommit is CheckSave for each of a commit's saves.
func CheckCommit(m wire.Commit) error {
	switch {
	case NilIfNull(m.ID) == nil:
		return Invalid("id", "is missing; give each commit a new one, by which its repeat is known")
	case len(m.Saves) == 0 || len(m.Saves) > wire.MaxCommitSaves:
		return Invalid("saves", "has %d; give 1 to %d", len(m.Saves), wire.MaxCommitSaves)
	}
	for n := range m.Saves {
		p := &m.Saves[n]
		if err := CheckSave(p); err != nil {
			return InPart(n, err)
		}
		if slices.ContainsFunc(m.Saves[:n], func(o wire.Part) bool { return o.Scope == p.Scope && o.Key == p.Key }) {
			return InPart(n, Invalid("key", "%q is in the commit twice; give each save once", p.Key))
		}
	}
	return nil
}

// InPart turns the refusal of one save into that of its commit.
func InPart(n int, err error) error {
	refusal := *AsRefusal(err)
	refusal.Field = fmt.Sprintf("saves[%d]", n)
	refusal.Detail = fmt.Sprintf("nothing was committed, because of %s: %s", refusal.Field, refusal.Detail)
	return &refusal
}
