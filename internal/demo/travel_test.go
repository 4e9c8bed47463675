package demo_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/demo/player"
	"github.com/worldtree/worldtree/internal/demo/protocol"
	"github.com/worldtree/worldtree/sdk/go/game/gametest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// crossroads is an area of a profile with so many more.
func crossroads(t *testing.T, others int) *stage {
	t.Parallel()
	m := gametest.New(t)
	m.Start.Zones = []wire.StartZone{{Name: m.Start.Zone, Kind: "area"}}
	for n := range others {
		m.Start.Zones = append(m.Start.Zones, wire.StartZone{Name: fmt.Sprint("z", n), Kind: "area"})
	}
	s := serve(t, m)
	s.Reply(s.Expect("load"), "loaded")
	s.Expect("ready")
	return s
}

func TestEveryGateCanBeReached(t *testing.T) {
	here := crossroads(t, 250).enter("ann").Welcome
	require.Len(t, here.Gates, 191)
	for _, gate := range here.Gates {
		_, ok := player.Route(here.Map, here.Gates, here.Map.Spawn, gate.Tile)
		require.True(t, ok, gate)
		first, _ := here.Gates.At(gate.Tile)
		require.Equal(t, gate, first, "one gate a tile")
	}
}

func TestAPlayerIsFrozenAtAGateAndStaysIfRefused(t *testing.T) {
	s := crossroads(t, 1)
	ann := s.enter("ann", `"data":{"counter":4}`)
	travelled := async(func() error { _, err := ann.Travel(s.ctx, "z0"); return err })
	require.Equal(t, "z0", s.await(ann, protocol.Waiting).Zone)
	_, err := ann.Count(s.ctx)
	require.Equal(t, protocol.Busy, player.CodeOf(err))
	save := s.Expect("save")
	require.Contains(t, save.Field("data"), `"counter":4`)
	s.Reply(save, "saved")
	s.Reply(s.Expect("travel"), "error", `"code":"full","detail":"z0 is full"`)
	require.Equal(t, "full", player.CodeOf(gametest.Await(t, travelled)))
	counter, err := ann.Count(s.ctx)
	require.NoError(t, err)
	require.EqualValues(t, 5, counter)
}
