package characters_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestACommitWritesAllOrNothing(t *testing.T) {
	for _, proxy := range []string{"town", "plain"} {
		t.Run(proxy, func(t *testing.T) {
			s := newSite(t)
			ann, bob := s.arrive("ann", "Aria", proxy), s.arrive("bob", "Bram", proxy)
			g := ann.Game
			state := func() string {
				return fmt.Sprintf("%s %s %s", g.Load("player", "ann").Data, g.Load("player", "bob").Data, g.Load("world", "chest").Data)
			}
			ann.Save(`1`, `0`).Is("saved")
			var done wire.Committed
			g.Ask(commit(part(ann, `2`), chest(0, `3`), part(bob, `4`))).Is("committed").Into(&done)
			require.Equal(t, []int64{2, 1, 1}, done.Revisions)
			require.Equal(t, "2 4 3", state())

			stale, huge := part(bob, `0`), part(bob, `0`)
			stale.Visit++
			huge.Summary = json.RawMessage(`"` + strings.Repeat("x", wire.MaxSummary) + `"`)
			for code, bad := range map[wire.Code]wire.Part{
				wire.StaleVisit: stale, wire.Conflict: chest(0, `0`), wire.TooLarge: huge, wire.Invalid: part(ann, `0`),
			} {
				var failure wire.Failure
				g.Ask(commit(part(ann, `0`), wire.Part{Scope: "zone", Key: "z", Data: []byte(`0`)}, bad)).Refused(code).Into(&failure)
				require.Equal(t, "saves[2]", failure.Field)
			}
			g.Ask(commit()).Refused(wire.Invalid)
			g.Ask(commit(slices.Repeat([]wire.Part{chest(1, `0`)}, 101)...)).Refused(wire.Invalid)
			g.Send(commit(part(ann, `0`)))
			require.Contains(t, g.Expect("error").Detail, "id is missing")
			require.Equal(t, "2 4 3", state())
			require.Zero(t, g.Load("zone", "z").Revision)
		})
	}
}

func TestARepeatedCommitChangesNothingWhateverHasHappenedSince(t *testing.T) {
	s := newSite(t)
	ann, neighbour := s.arrive("ann", "Aria", "town"), s.create("bob", "Bram")
	docks := s.enter("bob", "town", wire.Join{Character: neighbour.Name, Zone: "docks"}).Game
	loot := commit(chest(0, `"empty"`), part(ann, `"sword"`))
	loot.ID = json.RawMessage(`7`)
	send := func(l *worldtest.Link) (done wire.Committed) {
		l.Send(loot)
		l.Expect("committed").Into(&done)
		return done
	}
	first := send(ann.Game.Link())
	require.EqualValues(t, 1, docks.Expect("changed").Revision)
	docks.Save("world", "chest", 1, `"refilled"`).Is("saved")
	ann.Game.Leave(ann.Admitted, `"sold"`).Is("left")

	dropped := ann.Game.Link()
	dropped.Drop()
	s.Eventually("a new link", func() bool { return ann.Game.Link() != dropped && ann.Game.Link().Has("start") })
	require.Equal(t, first, send(ann.Game.Link()))
	require.Equal(t, `"sold" "refilled"`, s.saved(ann)+" "+string(docks.Load("world", "chest").Data))

	loot.Saves = []wire.Part{chest(2, `"another"`)}
	require.Equal(t, []int64{3}, send(ann.Game.Link()).Revisions, "the same id with other saves is another commit")
}

func TestShardsThatRaceForAChestTakeEachItemOnce(t *testing.T) {
	s := newSite(t)
	s.create("ann", "Aria")
	s.create("bob", "Bram")
	looters := []worldtest.Visit{s.enter("ann", "town", wire.Join{}), s.enter("bob", "town", wire.Join{Zone: "docks"})}
	looters[0].Game.Save("world", "chest", 0, `40`).Is("saved")
	var wg sync.WaitGroup
	for _, v := range looters {
		v.Save(`0`, `0`).Is("saved")
		wg.Go(func() {
			for has := 0; ; {
				loaded := v.Game.Load("world", "chest")
				left, _ := strconv.Atoi(string(loaded.Data))
				if left == 0 {
					return
				}
				if v.Game.Ask(commit(part(v, fmt.Sprint(has+1)), chest(loaded.Revision, fmt.Sprint(left-1)))).Type == "committed" {
					has++
				}
			}
		})
	}
	wg.Wait()
	require.Equal(t, 40, s.Count(`SELECT sum(convert_from(data, 'UTF8')::integer) FROM characters`))
}
