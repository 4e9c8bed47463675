package reconcile_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestAGamesOwnWordsAreForStaff(t *testing.T) {
	t.Parallel()
	const secret = "postgres://game:hunter2@db/game"
	for name, end := range map[string]func(*worldtest.World, *worldtest.Game, string){
		"a failed start": func(w *worldtest.World, g *worldtest.Game, proxy string) {
			g.Exit(secret)
			require.NotContains(t, w.AwaitReason("olga", proxy, wire.ReasonStartFailed).Detail, "hunter2")
			require.NoError(t, w.Player("olga").GiveUp(t.Context(), proxy))
			w.Eventually("the run to be archived", func() bool {
				for _, retry := range w.Games() {
					retry.Kill()
				}
				return w.Proxy(proxy).State == wire.Sleeping
			})
		},
		"a crash": func(_ *worldtest.World, g *worldtest.Game, _ string) { g.Boot(); g.Exit(secret) },
		"a done": func(_ *worldtest.World, g *worldtest.Game, _ string) {
			g.Boot()
			g.Send(wire.Done{Header: wire.Header{Type: "done"}, Reason: secret})
		},
		"a failed last save": func(w *worldtest.World, g *worldtest.Game, proxy string) {
			g.Boot()
			w.Archive(proxy)
			g.Send(wire.Done{Header: wire.Header{Type: "done"}, Reason: secret, Failed: true})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := worldtest.New(t, worldtest.Plain)
			p, err := w.Admin().CreateProxy(t.Context(), wire.NewProxy{Name: "Mine", Profile: "plain", Owner: "olga"})
			require.NoError(t, err)
			w.Join("olga", p.ID)
			g := w.NextGame()
			run := "/v1/collections/" + *w.Proxy(p.ID).CollectionID
			end(w, g, p.ID)
			w.Eventually("the instance to end", func() bool {
				return w.Count(`SELECT count(*) FROM game_server_instances WHERE ended_at IS NOT NULL`) > 0
			})
			w.Settle()
			for _, path := range []string{run, "/v1/proxies/" + p.ID + "/collections", "/v1/proxies/" + p.ID} {
				answer := w.Do("GET", path, w.Token(auth.Player, "olga"), nil)
				require.Equal(t, http.StatusOK, answer.Status)
				require.NotContains(t, string(answer.Body), "hunter2", path)
			}
			require.Contains(t, string(w.Do("GET", run, w.Token(auth.Admin, "admin"), nil).Body), "hunter2")
		})
	}
}
