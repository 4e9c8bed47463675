package reconcile_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestWorldsThatShareAPassKeepToTheirOwnRows(t *testing.T) {
	t.Parallel()
	const worlds = 40 // more than one claim takes
	w := worldtest.New(t, worldtest.Plain, worldtest.Auto())
	var ids []string
	for n := range worlds {
		proxy, err := w.Admin().CreateProxy(t.Context(), wire.NewProxy{Name: fmt.Sprint("World ", n), Profile: "plain"})
		require.NoError(t, err)
		ids = append(ids, proxy.ID)
	}
	for _, id := range ids {
		w.Join(id, id)
	}
	for _, id := range ids {
		seat := w.Seat(id, id)
		require.Equal(t, 1, w.Count("SELECT count(*) FROM game_server_instances WHERE id = $1 AND proxy_id = $2", seat.InstanceID, id))
	}
	w.Settle() // which marks them all at once
	require.Equal(t, worlds, w.Count("SELECT count(*) FROM game_server_instances"))
	require.Equal(t, worlds, w.Count("SELECT count(*) FROM game_server_instances WHERE state = 'ready'"))
}

func TestEveryHeartbeatOfABurstIsAnsweredAndTheLastRecorded(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain)
	g, _ := w.Wake("ada", "home")
	g.Silence()
	for range 5 {
		last := w.Clock.Now()
		g.Send(`{"type":"heartbeat"}`)
		g.Send(`{"type":"heartbeat"}`)
		g.Expect("heartbeat")
		g.Expect("heartbeat")
		w.Eventually("the heartbeat to be recorded", func() bool {
			return w.Count("SELECT count(*) FROM game_server_instances WHERE seen_at > $1::timestamptz - interval '50 ms'", last) == 1
		})
	}
}
