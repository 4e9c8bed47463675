package e2e_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestHostedGamesOutliveTheAgentAndTheManager(t *testing.T) {
	t.Parallel()
	w := hosted(t, "a", time.Hour)
	a := newMachine(t, w, "a")
	ann, seat := a.enter("ann", "home")

	for i, restart := range []func(){a.restart, w.Restart} {
		restart()
		code := fmt.Sprint("world-", i)
		w.Apply(fmt.Sprintf("proxies: [{code: %s, name: New, profile: plain}]", code))
		a.enter("founder-of-"+code, code) // which takes an agent that follows its orders
		_, later := a.enter(fmt.Sprint("newcomer-", i), "home")
		require.Equal(t, seat.InstanceID, later.InstanceID)
		a.stillPlays(ann)
	}
}

func TestPlayersOfAKilledHostGetSeatsOnAnother(t *testing.T) {
	t.Parallel()
	w := hosted(t, "a, b", time.Minute)
	a := newMachine(t, w, "a")
	_, seat := a.enter("ann", "home")
	a.kill()
	w.Clock.Advance(2 * time.Minute)
	b := newMachine(t, w, "b")
	w.AwaitInstance(seat.InstanceID, wire.Failed)
	a.await("silent")
	b.enter("ann", "home")
}

func TestTheBlueprintMovesAGameAndKicksNobody(t *testing.T) {
	t.Parallel()
	w := hosted(t, "a", time.Hour)
	a, b := newMachine(t, w, "a"), newMachine(t, w, "b")
	ann, seat := a.enter("ann", "home")

	w.Apply("blueprint: [{build: game, hosts: [b]}]")
	a.awaitShunned("bob", "home")
	b.enter("bob", "home")
	a.stillPlays(ann)
	w.AwaitPlayers("home", 2)

	require.NoError(t, ann.Bye(t.Context()))
	w.AwaitInstance(seat.InstanceID, wire.Stopped)
	w.Eventually("a to be empty", func() bool { return a.host().Containers == 0 })
}

func TestABadChecksumIsShownAndTheOldBuildServes(t *testing.T) {
	t.Parallel()
	files := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "something else") }))
	defer files.Close()
	w := hosted(t, "a", time.Hour)
	a := newMachine(t, w, "a")
	ann, _ := a.enter("ann", "home")

	w.Apply(hostedWorlds(fmt.Sprintf("archive: {url: %q, sha256: %s}", files.URL+"/game.tar.gz", strings.Repeat("ab", 32)), "a"))
	w.Eventually("the host to show the failure", func() bool {
		return slices.ContainsFunc(a.host().Builds, func(b wire.HostBuild) bool {
			return b.Revision == 2 && b.State == "failed" && strings.Contains(b.Failure, "abababab")
		})
	})
	a.enter("bob", "home")
	a.enter("cat", "other")
	a.stillPlays(ann)
}

func TestAnOverloadedHostGetsNobodyNew(t *testing.T) {
	t.Parallel()
	w := hosted(t, "a, b", time.Hour)
	a := newMachine(t, w, "a")
	ann, seat := a.enter("ann", "home")
	b := newMachine(t, w, "b")

	a.options.MaxMemory = 0.0001
	a.restart()
	a.await("overloaded")
	b.enter("bob", "other")
	a.awaitShunned("cat", "home")
	b.enter("cat", "home")
	a.stillPlays(ann)

	a.options.MaxMemory = 1
	a.restart()
	a.await("active")
	w.Eventually("a to take players again", func() bool {
		joined, err := w.Player("dan").Join(t.Context(), "home", wire.Join{With: "ann"}, 0)
		require.NoError(t, err)
		if joined.InstanceID != seat.InstanceID {
			a.giveUp("dan", "home")
		}
		return joined.InstanceID == seat.InstanceID
	})
}
