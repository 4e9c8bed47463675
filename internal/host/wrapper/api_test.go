package wrapper_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// apiGame is a game on the local API whose process only hands over its environment. The test makes its calls.
type apiGame struct {
	*site
	env   string
	url   string
	after int64
}

// apiWorlds has the proxy "home", with more keys for its build and for that one's wrap.
func apiWorlds(t *testing.T, build, wrap string) (worlds, env string) {
	env = filepath.Join(t.TempDir(), "env")
	return fmt.Sprintf(`
builds:
  - {name: game, command: [sh, -c, 'echo "at $WORLDTREE_LOCAL_URL"; env >$0.part; mv $0.part $0; exec sleep 600', %q],
     ports: {game: 7777/tcp}, wrap: {api: true, %s}, %s}
profiles: [{name: plain, build: game, zones: [{name: main, max_players: 4}]}]
proxies: [{code: home, name: Home, profile: plain}]`, env, wrap, build), env
}

func newAPIGame(t *testing.T, wrap string, options ...worldtest.Option) *apiGame {
	worlds, env := apiWorlds(t, "", wrap)
	s := newSite(t, worlds, options...)
	s.Join("ann", "home")
	return awaitAPIGame(s, env)
}

func awaitAPIGame(s *site, env string) *apiGame {
	g := &apiGame{site: s}
	s.Eventually("the game to start", func() bool {
		text, _ := os.ReadFile(env)
		g.env = string(text)
		return g.env != ""
	})
	_, rest, _ := strings.Cut(g.env, wire.KeyLocalURL+"=")
	g.url, _, _ = strings.Cut(rest, "\n")
	return g
}

func (g *apiGame) call(method, url, body string, headers ...string) (status int, answer map[string]any) {
	g.t.Helper()
	request, err := http.NewRequestWithContext(g.t.Context(), method, url, strings.NewReader(body))
	require.NoError(g.t, err)
	if len(headers) > 0 {
		request.Header.Set(headers[0], headers[1])
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(g.t, err)
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	require.NoError(g.t, json.Unmarshal(text, &answer), "%s", text)
	return response.StatusCode, answer
}

func (g *apiGame) post(kind, body string) map[string]any {
	g.t.Helper()
	status, answer := g.call("POST", g.url+"/"+kind, body)
	require.Equal(g.t, 200, status, "%v", answer)
	return answer
}

// read returns the types of the messages that have come.
func (g *apiGame) read() (kinds []string) {
	_, page := g.call("GET", fmt.Sprintf("%s/messages?after=%d&wait=10s", g.url, g.after), "")
	g.after = int64(page["next"].(float64))
	for _, item := range page["items"].([]any) {
		kinds = append(kinds, item.(map[string]any)["type"].(string))
	}
	return kinds
}

// enter has the game say ready, and admit a player.
func (g *apiGame) enter(player string) wire.Joined {
	g.post("ready", "")
	seat := g.Seat(player, "home")
	require.Equal(g.t, player, g.post("admit", `{"ticket":"`+seat.Ticket+`"}`)["player"])
	return seat
}

func TestTheLocalAPIRefusesBadCallsAndKeepsItsLink(t *testing.T) {
	t.Parallel()
	g := newAPIGame(t, "")
	require.Equal(t, []string{"start"}, g.read())
	seat := g.enter("ann")
	root := g.url[:strings.LastIndex(g.url, "/")]
	for _, bad := range []struct {
		method, url, body string
		status            int
		detail            string
		headers           []string
	}{
		{"POST", g.url + "/load", `{"scope":`, 422, "JSON", nil},
		{"POST", g.url + "/load", `["world"]`, 422, "object", nil},
		{"POST", g.url + "/load", `{"type":"save"}`, 422, "leave it out", nil},
		{"POST", g.url + "/dance", `{}`, 422, "dance", nil},
		{"POST", g.url + "/save", `{"scope":"world","key":"a","revision":"7","data":1}`, 422, "revision", nil},
		{"POST", g.url + "/save", `{"data":"` + strings.Repeat("x", 9<<20) + `"}`, 413, "8 MiB", nil},
		{"POST", g.url + "/ready", `{"ports":{"game":0}}`, 422, "ports", nil},
		{"POST", g.url + "/auth", `{"token":"x"}`, 422, "for the wrapper", nil},
		{"PUT", g.url + "/saves/world/a", "x", 422, "revision", nil},
		{"GET", g.url + "/messages?after=99", "", 422, "after", nil},
		{"GET", g.url + "/messages?since=0", "", 422, "after", nil},
		{"GET", g.url + "/admit", "", 404, "POST /TYPE", nil},
		{"POST", root + "/done", "", 404, wire.KeyLocalURL, nil},
		{"POST", root + "/" + strings.Repeat("A", 26) + "/done", "", 404, wire.KeyLocalURL, nil},
		{"POST", g.url + "/done", "", 403, "web page", []string{"Origin", "http://localhost"}},
		{"GET", g.url + "/messages", "", 403, "web page", []string{"Sec-Fetch-Site", "cross-site"}},
	} {
		status, problem := g.call(bad.method, bad.url, bad.body, bad.headers...)
		require.Equal(t, bad.status, status, "%s %.40s: %v", bad.url, bad.body, problem)
		require.Contains(t, problem["detail"], bad.detail)
	}
	require.NoError(t, g.Admin().Announce(t.Context(), "home", "hello"))
	require.Equal(t, []string{"announce"}, g.read(), "a redial would have come as resync")

	require.Contains(t, g.env, "JWT_TOKEN=local\n")
	g.awaitOutput(seat, "at "+root)
	require.NotContains(t, g.output(seat), g.url)
}

func TestACommitThatTheGameRepeatsTakesEffectOnce(t *testing.T) {
	t.Parallel()
	g := newAPIGame(t, "")
	const commit = `{"id":1,"saves":[{"scope":"world","key":"chest","revision":0,"data":1}]}`
	require.Equal(t, g.post("commit", commit), g.post("commit", commit))
	require.EqualValues(t, 1, g.post("load", `{"scope":"world","key":"chest"}`)["revision"])
}

func TestAGameThatStallsKeepsItsLink(t *testing.T) {
	t.Parallel()
	const linkTimeout = 3 * time.Second
	g := newAPIGame(t, "", worldtest.Config(func(c *config.Config) {
		c.LinkTimeout = wire.Duration(linkTimeout)
	}))
	seat := g.enter("ann")
	time.Sleep(2 * linkTimeout) // the wrapper is another process, whose clock cannot be moved
	g.AwaitInstance(seat.InstanceID, wire.Ready)
	g.AwaitPlayers("home", 1)
	require.Equal(t, []string{"start"}, g.read())
}

func TestAGameThatHangsIsNoticed(t *testing.T) {
	t.Parallel()
	g := newAPIGame(t, "hang_timeout: 1s")
	instance := g.post("hello", "")["instance_id"].(string)
	g.post("ready", "")
	require.Contains(t, g.AwaitInstance(instance, wire.Failed).Reason, "counts as hung")
}

func TestAGameOnTheLocalAPIKeepsItsFolderAndIsRegistered(t *testing.T) {
	t.Parallel()
	worlds, env := apiWorlds(t, `dir: "{folder}", registry: {attributes: {game: shell}}`, "folder: {}")
	worlds = strings.Replace(worlds, "exec sleep", "echo dug >map; exec sleep", 1)
	s, _, start := registrySite(t, worlds)
	start()
	s.Join("ann", "home")
	g := awaitAPIGame(s, env)
	require.Equal(t, []string{"start"}, g.read())
	g.enter("ann")
	id := *s.Proxy("home").CollectionID
	s.Archive("home")
	require.Equal(t, []string{"drain"}, g.read())
	g.post("done", "")
	require.True(t, s.archived(id).Saved)
	require.Equal(t, "dug\n", s.folder("home")["map"])
}

func TestAWarmGameOnTheLocalAPIHearsOfItsInstanceLater(t *testing.T) {
	t.Parallel()
	worlds, env := apiWorlds(t, "warm: 1", "")
	g := awaitAPIGame(newSite(t, worlds), env)
	_, page := g.call("GET", g.url+"/messages", "")
	require.Empty(t, page["items"])
	g.Join("ann", "home")
	require.Equal(t, []string{"start"}, g.read())
	g.enter("ann")
}
