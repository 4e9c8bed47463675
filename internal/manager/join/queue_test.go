package join_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestMain(m *testing.M) { stores.Main(m) }

func TestTheQueueIsFairAndPushesPlaces(t *testing.T) {
	for name, limits := range map[string][2]string{"zone": {"max_players: 1", ""}, "cap": {"max_players: 4", "max_players: 1"}} {
		t.Run(name, func(t *testing.T) {
			r := worldtest.NewRealm(t, limits[0], limits[1])
			inside, line := r.Arrive("ada", wire.Join{}), []string{"bob", "cy", "di"}
			for n, player := range line {
				queued := r.Join(player, "realm")
				require.Equal(t, []any{n + 1, wire.ReasonFull}, []any{queued.Position, queued.Reason})
			}
			ctx, cancel := context.WithTimeout(t.Context(), worldtest.Timeout)
			defer cancel()
			next := func() {
				inside.Leave()
				require.Equal(t, wire.StatusReady, r.Standing(line[0]), "the seat moves with the leave")
				require.Equal(t, wire.StatusQueued, r.Join("newcomer", "realm").Status)
				inside, line = r.Arrive(line[0], wire.Join{}), line[1:]
			}
			for event, err := range r.Player("di").Events(ctx) {
				require.NoError(t, err)
				if event.Type == "hello" {
					r.Join("di", "realm") // a place is followed from its next call on
				} else if event.Type == "queue" && event.Position == len(line) {
					require.Equal(t, wire.ReasonFull, event.Reason)
					next()
				}
				if len(line) == 0 {
					break
				}
			}
			require.Empty(t, line)
		})
	}
}
