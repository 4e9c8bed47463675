package cli_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/cli"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/leaks"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestMain(m *testing.M) { leaks.Main(m) }

const secret = "0123456789abcdef0123456789abcdef"

type result struct {
	code        int
	out, errOut string
}

func run(t *testing.T, stdin string, args ...string) result {
	var out, errOut strings.Builder
	code := cli.Run(t.Context(), args, strings.NewReader(stdin), &out, &errOut)
	return result{code, out.String(), errOut.String()}
}

// manager points the commands at a server with no routes yet, in an otherwise empty environment.
func manager(t *testing.T) (*http.ServeMux, *httptest.Server) {
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	t.Setenv("WORLDTREE_URL", server.URL)
	for _, name := range []string{"TOKEN", "SECRET", "DATABASE_URL", "REDIS_URL"} {
		t.Setenv("WORLDTREE_"+name, "")
	}
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "LocalAppData"} {
		t.Setenv(name, t.TempDir())
	}
	t.Chdir(t.TempDir())
	return mux, server
}

func reply(value any) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if problem, ok := value.(wire.Problem); ok {
			w.WriteHeader(problem.Status)
		}
		_ = json.NewEncoder(w).Encode(value)
	}
}

func holder(t *testing.T, token string) auth.Caller {
	tokens, err := auth.New(secret)
	require.NoError(t, err)
	caller, err := tokens.Verify(token)
	require.NoError(t, err)
	return caller
}

func TestMistakesAreExplained(t *testing.T) {
	mux, _ := manager(t)
	mux.Handle("GET /v1/collections", reply(wire.Problem{Status: 401, Code: wire.Unauthenticated, Detail: "no token"}))
	mux.Handle("GET /v1/proxies/new/collections", reply(wire.Page[wire.Collection]{}))
	require.NoError(t, os.WriteFile("typo.yaml", []byte("profils: []\n"), 0o600))
	for line, want := range map[string]struct {
		code int
		text string
	}{
		"proxys":                                {2, `did you mean "proxies"`},
		"proxies lst":                           {2, `did you mean "list"`},
		"proxies list --bogus":                  {2, "worldtree proxies list --help"},
		"proxies show":                          {2, "PROXY is missing"},
		"proxies create a b":                    {2, "in quotes"},
		"proxies create a":                      {2, "--profile is missing"},
		"proxies create a --profile p --data {": {2, "must be JSON"},
		"collections archive a --drain 5":       {2, "such as 30s"},
		"token":                                 {2, "--sub is missing"},
		"token --sub a --ttl -1h":               {2, "--ttl"},
		"token --sub a":                         {1, "point --data at"},
		"apply":                                 {2, "-f is missing"},
		"apply -f absent.yaml":                  {1, "absent.yaml"},
		"apply -f typo.yaml":                    {1, "profiles"},
		"collections list":                      {1, "Set WORLDTREE_TOKEN"},
		"collections archive new":               {1, "has never run"},
		"proxies list --url nonsense":           {1, "check --url"},
		"serve":                                 {1, "WORLDTREE_REDIS_URL is not set"},
		"migrate":                               {1, "WORLDTREE_DATABASE_URL is not set"},
	} {
		t.Run(line, func(t *testing.T) {
			got := run(t, "", strings.Fields(line)...)
			require.Contains(t, got.errOut, want.text)
			require.Equal(t, want.code, got.code)
			require.Empty(t, got.out)
		})
	}
}

func TestAManagerThatDoesNotAnswer(t *testing.T) {
	mux, server := manager(t)
	mux.HandleFunc("/", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	got := run(t, "", "proxies", "list")
	require.Equal(t, 1, got.code)
	require.Contains(t, got.errOut, server.URL)
	require.Contains(t, got.errOut, "worldtree dev")
}

func TestTokenUsesTheSecretOfDev(t *testing.T) {
	manager(t)
	require.NoError(t, os.Mkdir(".worldtree", 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(".worldtree", "secret"), []byte(secret+"\n"), 0o600))
	got := run(t, "", "token", "--role", "service", "--sub", "shop")
	caller := holder(t, strings.TrimSuffix(got.out, "\n"))
	require.Equal(t, auth.Caller{ID: "shop", Role: auth.Service, Expires: caller.Expires}, caller)
	require.Equal(t, 2, run(t, "", "token", "--role", "root", "--sub", "shop").code)
}

func TestListsKeepTextAsText(t *testing.T) {
	mux, _ := manager(t)
	proxies := []wire.Proxy{
		{Code: "main", Name: "Höhe\x1b[2J\n\t\u009b\u202e", State: wire.Running, Players: 3, MaxPlayers: new(8), Public: true, HasPassword: true},
		{Code: "other"},
	}
	mux.Handle("GET /v1/proxies", reply(wire.Page[wire.Proxy]{Items: proxies}))
	require.Equal(t, result{
		out: "CODE  STATE    PLAYERS  ACCESS            PROFILE  MAP  NAME\n" +
			`main  running  3/8      public, password  -        -    Höhe\x1b[2J\n\t\u009b\u202e` + "\n",
		errOut: "There are more proxies than these 1; --limit 0 lists them all.\n",
	}, run(t, "", "proxies", "list", "--limit", "1"))

	var decoded []wire.Proxy
	out := run(t, "", "proxies", "list", "--json").out
	require.NoError(t, json.Unmarshal([]byte(out), &decoded))
	require.Equal(t, proxies, decoded)
	require.NotContains(t, out, "\u009b")
}

func TestApplySendsTheFileAsAnAdmin(t *testing.T) {
	mux, _ := manager(t)
	t.Setenv("WORLDTREE_SECRET", secret)
	const file = "builds:\n  - {name: demo, command: [worldtree, demo], ports: {game: 7777/tcp}}\n"
	sent := make(chan []string, 1)
	mux.HandleFunc("POST /v1/apply", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		sent <- []string{r.URL.RawQuery, string(body), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")}
		changes := []wire.Change{{Kind: "build", Name: "demo", Action: "created"}}
		reply(wire.Applied{DryRun: true, Changes: changes, Warnings: []string{"stdin:2: a slip"}})(w, r)
	})
	require.Equal(t, result{
		out:    "KIND   NAME  ACTION   FIELDS\nbuild  demo  created  -\n",
		errOut: "Warning: stdin:2: a slip\nThis was a dry run: nothing has changed.\n",
	}, run(t, file, "apply", "-f", "-", "--dry-run"))
	got := <-sent
	require.Equal(t, []string{"dry_run=true&file=stdin", file}, got[:2])
	require.Equal(t, auth.Admin, holder(t, got[2]).Role)
}

func TestCollectionsShowALostSave(t *testing.T) {
	mux, _ := manager(t)
	runs := []wire.Collection{{ID: "c2", UnsavedReason: "disk full"}, {ID: "c1", Saved: true}}
	mux.Handle("GET /v1/collections", reply(wire.Page[wire.Collection]{Items: runs}))
	require.Regexp(t, `SAVED\nc2 .* no: disk full\nc1 .* yes\n`, run(t, "", "collections", "list").out)
}

func TestArchiveFindsAProxysCollectionAndWaits(t *testing.T) {
	mux, _ := manager(t)
	running := wire.Collection{ID: "c1", State: wire.Running}
	mux.Handle("GET /v1/proxies/main/collections", reply(wire.Page[wire.Collection]{Items: []wire.Collection{running}}))
	mux.Handle("GET /v1/collections/c1", reply(running))
	var calls atomic.Int32
	mux.HandleFunc("POST /v1/collections/c1/archive", func(w http.ResponseWriter, r *http.Request) {
		var stop wire.Stop
		_ = json.NewDecoder(r.Body).Decode(&stop)
		state := wire.Stopping
		if calls.Add(1) > 2 {
			state = wire.Archived
		}
		reply(wire.Collection{ID: "c1", State: state, Reason: stop.Reason, Players: 2})(w, r)
	})
	got := run(t, "", "collections", "archive", "main", "--reason", "patch", "--json")
	require.Contains(t, got.errOut, "Waiting for the games to save: 2 playing")
	var archived wire.Collection
	require.NoError(t, json.Unmarshal([]byte(got.out), &archived))
	require.Equal(t, wire.Collection{ID: "c1", State: wire.Archived, Reason: "patch", Players: 2}, archived)
}
