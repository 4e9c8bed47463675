package cli_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// tab returns what a shell is told at the end of a line: the choices, and then cobra's directive.
// That is :0 for any file, :4 for no file, :8 for files with these endings, and :16 for folders.
func tab(t *testing.T, line string) string {
	got := run(t, "", append([]string{"__complete"}, strings.Split(line, " ")...)...)
	return strings.ReplaceAll(strings.TrimSpace(got.out), "\n", " ")
}

func TestCompletions(t *testing.T) {
	mux, _ := manager(t)
	public := []wire.Proxy{{Code: "meadow", Name: "The\x1bMeadow"}, {Code: "hideout", Name: "Hideout"}, {Code: "me$(odd)"}}
	mux.HandleFunc("GET /v1/proxies", func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !r.URL.Query().Has("all"):
			reply(wire.Page[wire.Proxy]{Items: public})(w, r)
		case r.Header.Get("Authorization") == "Bearer admin":
			reply(wire.Page[wire.Proxy]{Items: []wire.Proxy{{Code: "private", Name: "Ours"}, {Code: "past", State: wire.Ended}}})(w, r)
		default:
			reply(wire.Problem{Status: 401, Code: wire.Unauthenticated})(w, r)
		}
	})
	mux.Handle("GET /v1/builds", reply(wire.Page[wire.Build]{Items: []wire.Build{{Name: "demo", State: wire.BuildRolling}}}))
	for line, want := range map[string]string{
		"play ":                         "meadow\tThe Meadow hideout\tHideout :4",
		"collections archive ME":        "meadow\tThe Meadow :4",
		"collections list --proxy h":    "hideout\tHideout :4",
		"proxies end --token admin p":   "private\tOurs :4",
		"proxies show meadow ":          ":4",
		"builds show ":                  "demo\trolling :4",
		"schema ":                       "worlds worldtree :4",
		"serve --log-level ":            "debug info warn error :4",
		"proxies list --sort ":          "players name created :4",
		"proxies list --state ":         "sleeping starting running stopping ended :4",
		"collections list --state ":     "starting running stopping archived :4",
		"token --role ":                 "player service admin registry host gateway :4",
		"apply -f ":                     "yaml yml json :8",
		"serve --config ":               "yaml yml json :8",
		"dev --data ":                   ":16",
		"proxies create Friday --data ": ":4",
		"proxies import ":               ":0",
		"init -- ./ser":                 ":0",
	} {
		require.Equal(t, want, tab(t, line), line)
	}
}

func TestCompletionGivesUpOnASilentManager(t *testing.T) {
	mux, _ := manager(t)
	mux.HandleFunc("/", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	require.Equal(t, ":4", tab(t, "play "))
}
