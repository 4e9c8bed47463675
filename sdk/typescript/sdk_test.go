package typescript_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestMain(m *testing.M) { stores.Main(m) }

func TestThePackedSDK(t *testing.T) {
	project := install(t)
	t.Run("a page gets only the player's half", func(t *testing.T) {
		t.Parallel()
		script := bundle(t, project)
		require.Contains(t, script, "/v1/events")
		require.NotRegexp(t, `/v1/link|from "ws"|node_modules/ws/|node:`, script)
	})
	t.Run("examples", func(t *testing.T) {
		t.Parallel()
		playExamples(t, project)
	})
	t.Run("scripts", func(t *testing.T) {
		t.Parallel()
		runScripts(t, project)
	})
}

const scriptedWorlds = `
builds: [{name: scripted, command: [game], ports: {game: 7777/tcp}}]
profiles:
  - name: scripted
    build: scripted
    zones: [{name: near, map: A, max_players: 2, max_shards: 1}, {name: far, map: B, max_players: 2}]
  - {name: quick, build: scripted, player_created: true, zones: [{name: near, map: A, max_players: 2}]}`

// runScripts runs tests/, which play the games that the manager starts.
func runScripts(t *testing.T, project string) {
	assignments := make(chan wire.Assignment, 100)
	w := worldtest.New(t, scriptedWorlds, worldtest.Play(func(g *worldtest.Game) error {
		assignments <- g.Assignment
		return g.Idle()
	}))
	control := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case next := <-assignments:
			_ = json.NewEncoder(w).Encode(next)
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(control.Close)

	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	node := exec.CommandContext(ctx, "node", "--no-opt", "--test-reporter=spec", "tests/all.js")
	node.Dir = project
	node.Env = append(os.Environ(),
		"WORLDTREE_URL="+w.URL, "WORLDTREE_SECRET="+worldtest.Secret, "WORLDTREE_CONTROL="+control.URL)
	output, err := node.CombinedOutput()
	t.Logf("\n%s", output)
	require.NoError(t, err)
	require.Regexp(t, `(?s) pass [1-9].* skipped 0`, string(output), "the script must run its tests, and skip none")
}
