package restarts_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestMain(m *testing.M) { worldtest.Main(m) }

func TestAWorldIsWarnedOnceAndThenRestarted(t *testing.T) {
	t.Parallel()
	at := time.Now().UTC().Add(10 * time.Minute).Truncate(time.Minute)
	schedule := fmt.Sprintf(`idle: 1h
    restart: {at: ["%s"], warnings: [1m], message: "Back in a moment, in {in}"}`, at.Format("15:04"))
	w := worldtest.New(t, strings.Replace(worldtest.Worlds("max_players: 4", ""), "idle: 5m", schedule, 1))
	w.AddReplica()
	g, seat := w.Wake("ada", "home")
	g.Admit(seat.Ticket)

	w.Advance(at.Add(-time.Minute).Sub(w.Clock.Now()))
	var warning struct{ Message string }
	g.Expect("announce").Into(&warning)
	require.Equal(t, "Back in a moment, in 1 minute", warning.Message)
	require.Equal(t, wire.Running, w.Proxy("home").State)

	w.Advance(time.Minute)
	g.Expect("drain")
	require.False(t, g.Link().Has("announce"), "the other replica says nothing")
	g.Done()
	w.AwaitProxy("home", wire.Sleeping)
	require.Equal(t, "scheduled restart", w.History("home")[0].Reason)
}
