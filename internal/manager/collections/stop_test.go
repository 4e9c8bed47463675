package collections_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestMain(m *testing.M) { stores.Main(m) }

func TestAnArchiveWorksInEveryState(t *testing.T) {
	t.Parallel()
	for name, reach := range map[string]func(*worldtest.World) (linked *worldtest.Game){
		"no capacity": func(w *worldtest.World) *worldtest.Game {
			w.Memory.SetCapacity(0)
			w.AwaitReason("ada", "home", wire.ReasonNoCapacity)
			return nil
		},
		"never linked": func(w *worldtest.World) *worldtest.Game { w.Join("ada", "home"); w.NextGame(); return nil },
		"never ready": func(w *worldtest.World) *worldtest.Game {
			w.Join("ada", "home")
			g := w.NextGame()
			g.Hello()
			return g
		},
		"never done": func(w *worldtest.World) *worldtest.Game { g, _ := w.Wake("ada", "home"); return g },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := worldtest.New(t, strings.Replace(worldtest.Plain, "start_timeout: 3m", "start_timeout: 1h", 1))
			linked := reach(w)
			require.NoError(t, w.Player("ada").GiveUp(t.Context(), "home"))
			if c := w.History("home")[0]; c.State != wire.Archived { // one that waits for capacity ends when nobody wants it
				_, err := w.Admin().Archive(t.Context(), c.ID, wire.Stop{}, 0)
				require.NoError(t, err)
			}
			if linked != nil {
				linked.Expect("drain")
				w.Advance(10 * time.Minute)
			}
			w.AwaitProxy("home", wire.Sleeping)
			w.AwaitNoContainers()
		})
	}
}
