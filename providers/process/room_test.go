package process_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/providers"
)

func TestRoomIsPortsAndSpares(t *testing.T) {
	m, warm := newMachine(t, 3), agones(2, "/ready")
	p := m.manager(warm)
	m.awaitSpares(2)
	room, err := p.Room(t.Context(), []providers.Build{warm})
	require.NoError(t, err)
	require.Equal(t, providers.Room{Capacity: new(3), Spare: new(2)}, room)
}
