package wrapper_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestTheLastSnapshotOutlastsADatabaseThatRefusesWrites(t *testing.T) {
	t.Parallel()
	s := newShell(t, "folder: {}", "drain: 10s")
	seat := s.Seat("ann", "home")
	s.run("echo built >map")
	_, err := s.DB.Exec(t.Context(), `
		CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE lock_not_available; END';
		CREATE TRIGGER refuse BEFORE INSERT ON chunks EXECUTE FUNCTION refuse();
		CREATE TRIGGER refuse BEFORE UPDATE OF transfer_until ON game_server_instances EXECUTE FUNCTION refuse()`)
	require.NoError(t, err)
	_, err = s.Admin().Archive(t.Context(), seat.CollectionID, wire.Stop{}, 0)
	require.NoError(t, err)
	for range 4 {
		since := s.Clock.Now()
		s.Eventually("another refusal", func() bool { return s.Server.Backend.Delays.Last(seat.InstanceID).After(since) })
		s.Advance(4 * time.Second)
	}
	_, err = s.DB.Exec(t.Context(), `DROP FUNCTION refuse CASCADE`)
	require.NoError(t, err)
	require.True(t, s.archived(seat.CollectionID).Saved)
	require.Equal(t, map[string]string{"map": "built\n"}, s.folder("home"))
}
