package check_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/chaos/check"
	"github.com/worldtree/worldtree/chaos/record"
)

type e = record.Entry

// inTurn makes each call after the last has returned. An outcome of "?" leaves it unanswered.
func inTurn(entries []e) []e {
	for n := range entries {
		entry := &entries[n]
		entry.ID, entry.Call, entry.Return = fmt.Sprint(n), time.Unix(int64(2*n), 0), time.Unix(int64(2*n+1), 0)
		switch entry.Outcome {
		case "":
			entry.Outcome = record.OK
		case "?":
			entry.Outcome, entry.Return = "", time.Time{}
		}
	}
	return entries
}

func admit(player string, visit int64, value string) e {
	return e{Kind: record.Admit, Instance: "i", Collection: "c", Player: player, Visit: visit, Ticket: fmt.Sprint(player, visit), Value: value, Max: 2}
}

func save(visit int64, value, outcome string) e {
	return e{Kind: record.SavePlayer, Collection: "c", Player: "ada", Visit: visit, Value: value, Outcome: outcome}
}

func ousted(why string) e {
	return e{Kind: record.Ousted, Instance: "i", Collection: "c", Player: "ada", Visit: 1, Detail: why}
}

func ended(instance, state, outcome string) e {
	return e{Kind: record.Ended, Proxy: "p", Instance: instance, Value: state, Outcome: outcome}
}

func wake(instance, found string) e {
	return e{Kind: record.Wake, Instance: instance, Value: found, Detail: "/folder/of/" + instance}
}

func write(instance, old, value string) e {
	return e{Kind: record.Write, Instance: instance, Value: value, Detail: old}
}

func TestEachPromiseIsJudgedOnItsOwn(t *testing.T) {
	ada, bob, cy := admit("ada", 1, ""), admit("bob", 1, ""), admit("cy", 1, "")
	again := admit("ada", 2, "")
	again.Ticket = ada.Ticket
	snapshot := e{Kind: record.Snapshot, Proxy: "p", Value: "x"}
	for name, tc := range map[string]struct {
		broken  int
		entries []e
	}{
		"a seat is reused":            {0, []e{ada, bob, {Kind: record.Gone, Instance: "i", Player: "bob"}, cy}},
		"two visits are one seat":     {0, []e{ada, bob, admit("ada", 2, "")}},
		"one too many":                {1, []e{ada, bob, cy}},
		"a ticket admits twice":       {1, []e{ada, again}},
		"twins":                       {2, []e{{Kind: record.Twins}}},
		"an archive changes":          {2, []e{{Kind: record.Archived, Collection: "c", Value: "a"}, {Kind: record.Archived, Collection: "c", Value: "b"}}},
		"an archive takes a save":     {2, []e{ada, {Kind: record.Archived, Collection: "c"}, save(1, "x", "")}},
		"a save is carried over":      {0, []e{ada, save(1, "x", ""), admit("ada", 2, "x")}},
		"an unanswered save landed":   {0, []e{ada, save(1, "x", "?"), admit("ada", 2, "x")}},
		"an unanswered save did not":  {0, []e{ada, save(1, "x", "?"), admit("ada", 2, "")}},
		"a save is lost":              {3, []e{ada, save(1, "x", ""), admit("ada", 2, "")}},
		"a stale writer is thanked":   {3, []e{ada, admit("ada", 2, ""), save(1, "x", "")}},
		"a stale writer gets through": {3, []e{ada, admit("ada", 2, ""), save(1, "x", "stale_visit"), {Kind: record.ReadPlayer, Player: "ada", Value: "x"}}},
		"a conflict is kept out":      {0, []e{{Kind: record.Save, Value: "x"}, {Kind: record.Save, Value: "y", Outcome: "conflict"}, {Kind: record.Load, Revision: 1, Value: "x"}}},
		"an update is lost":           {3, []e{{Kind: record.Save, Value: "x"}, {Kind: record.Save, Value: "y"}}},
		"a conflict with nobody":      {3, []e{{Kind: record.Save, Value: "x", Outcome: "conflict"}}},
		"a killed game":               {0, []e{ada, {Kind: record.Fault, Instance: "i"}, ousted("vanished")}},
		"an archive was asked for":    {0, []e{ada, {Kind: record.Stop, Collection: "c"}, ousted("drain")}},
		"signed in elsewhere":         {0, []e{ada, admit("ada", 2, ""), ousted("evict")}},
		"evicted for nothing":         {4, []e{ada, ousted("evict")}},
		"a store's fault":             {4, []e{ada, {Kind: record.Fault}, ousted("over")}},
		"an excuse that came later":   {4, []e{ada, ousted("drain"), {Kind: record.Stop, Collection: "c"}}},
		"something is left":           {5, []e{{Kind: record.Settle, Outcome: record.Failed}}},
		"a heard game is failed":      {4, []e{{Kind: record.Fault}, ended("i", "failed", "")}},
		"a frozen game is failed":     {0, []e{{Kind: record.Fault, Instance: "i"}, ended("i", "failed", "")}},
		"a greedy game is failed":     {0, []e{{Kind: record.Fault, Proxy: "p"}, ended("i", "failed", "")}},
		"a last save is kept":         {0, []e{{Kind: record.Drain, Instance: "i"}, ended("i", "stopped", "")}},
		"a last save is lost":         {3, []e{{Kind: record.Drain, Instance: "i"}, ended("i", "stopped", record.Unsaved)}},
		"a folder is carried over":    {0, []e{wake("i", ""), write("i", "", "x"), ended("i", "stopped", ""), wake("j", "x"), ended("j", "stopped", "")}},
		"a last write is lost":        {3, []e{write("i", "", "x"), write("i", "x", "y"), ended("i", "stopped", ""), wake("j", "x"), ended("j", "stopped", "")}},
		"it was known to be lost":     {0, []e{write("i", "", "x"), ended("i", "stopped", record.Unsaved), wake("j", ""), ended("j", "stopped", "")}},
		"a snapshot is built on":      {0, []e{write("i", "", "x"), snapshot, write("i", "x", "y"), {Kind: record.ReadFolder, Proxy: "p", Value: "y"}}},
		"a snapshot is overwritten":   {3, []e{write("i", "", "x"), snapshot, write("j", "", "y"), {Kind: record.ReadFolder, Proxy: "p", Value: "y"}}},
		"a world runs twice":          {2, []e{wake("i", ""), wake("j", ""), write("i", "", "x"), ended("i", "stopped", ""), ended("j", "stopped", "")}},
		"a neighbour is kept out":     {5, []e{{Kind: record.Neighbour, Outcome: record.Failed}}},
		"items stay":                  {0, []e{{Kind: record.Items, Value: "a b"}}},
		"an item is doubled":          {6, []e{{Kind: record.Items, Value: "a b"}, {Kind: record.Items, Value: "a a b"}}},
		"one is lost for another":     {6, []e{{Kind: record.Items, Value: "a b"}, {Kind: record.Items, Value: "a a"}}},
		"a join fails":                {5, []e{{Kind: record.Seat, Outcome: "internal"}}},
	} {
		t.Run(name, func(t *testing.T) {
			entries := inTurn(tc.entries)
			for n, promise := range check.Promises {
				breaches := promise.Breaches(entries)
				require.Equal(t, n+1 == tc.broken, len(breaches) > 0, "promise %d: %v", n+1, breaches)
			}
		})
	}
}

func TestARunInWhichNothingHappenedProvesNothing(t *testing.T) {
	missing := check.Idle(inTurn([]e{admit("ada", 1, ""), save(1, "x", "?")}))
	require.Contains(t, missing, record.SavePlayer)
	require.NotContains(t, missing, record.Admit)
}
