package agones_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/providers"
	fake "github.com/worldtree/worldtree/providers/agones/agonestest"
)

func TestRoomIsMaximaAndReadyServers(t *testing.T) {
	b := newBench(t)
	b.build.Warm, b.build.Agones.Max = 2, 7
	require.NoError(t, b.prepare())
	b.Put(fake.Fleets, strings.Replace(b.Get(fake.Fleets, demoFleet).JSON(), `"allocatedReplicas":`, `"readyReplicas":2,"allocatedReplicas":`, 1))
	room := func() providers.Room {
		room, err := b.p.Room(t.Context(), []providers.Build{b.build})
		require.NoError(t, err)
		return room
	}
	require.Equal(t, providers.Room{Capacity: new(7), Spare: new(2)}, room())

	b.build.Agones = &providers.Fleet{Fleet: demoFleet}
	require.Equal(t, providers.Room{Spare: new(2)}, room(), "a studio's Fleet has a maximum of its own")
}
