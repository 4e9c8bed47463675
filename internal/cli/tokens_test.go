package cli_test

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func tokenOf(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

func TestTheSecretSignsOnlyForItsOwnManager(t *testing.T) {
	mux, own := manager(t)
	t.Setenv("WORLDTREE_SECRET", secret)
	var sent atomic.Pointer[string]
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		sent.Store(new(tokenOf(r)))
		reply(wire.Problem{Status: 401, Code: wire.Unauthenticated})(w, r)
	})
	other := httptest.NewServer(mux)
	t.Cleanup(other.Close)
	tokenSent := func(args ...string) string {
		sent.Store(nil)
		run(t, "", args...)
		require.NotNil(t, sent.Load(), args)
		return *sent.Load()
	}

	require.Equal(t, auth.Admin, holder(t, tokenSent("builds", "list", "--url", own.URL+"/")).Role)
	require.Equal(t, auth.Admin, holder(t, tokenSent("__complete", "builds", "show", "")).Role)
	require.Empty(t, tokenSent("builds", "list", "--url", other.URL))
	require.Empty(t, tokenSent("bots", "main", "--url", other.URL))
	require.Empty(t, tokenSent("__complete", "builds", "show", "--url", other.URL, ""))
	require.Contains(t, run(t, "", "builds", "list", "--url", other.URL).errOut, "set WORLDTREE_URL instead")

	t.Setenv("WORLDTREE_TOKEN", "exported")
	require.Equal(t, "exported", tokenSent("builds", "list", "--url", other.URL))
	require.Empty(t, tokenSent("__complete", "builds", "show", "--url", other.URL, ""))
	require.Equal(t, "typed", tokenSent("__complete", "builds", "show", "--url", other.URL, "--token", "typed", ""))
}

func TestAGuestIsRenewedAndOutlastsARefusal(t *testing.T) {
	mux, server := manager(t)
	var guests atomic.Int32
	var refusing atomic.Bool
	var joined atomic.Pointer[string]
	// A token is its guest's number, and a plus for each renewal.
	signedIn := func(route string, answer func(token string) any) {
		mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
			if refusing.Load() && strings.HasPrefix(tokenOf(r), "1") {
				reply(wire.Problem{Status: 401, Code: wire.Unauthenticated})(w, r)
				return
			}
			reply(answer(tokenOf(r)))(w, r)
		})
	}
	mux.HandleFunc("/game", island)
	signedIn("POST /v1/guest", func(string) any { return wire.Guest{Token: strconv.Itoa(int(guests.Add(1)))} })
	signedIn("POST /v1/guest/renew", func(token string) any { return wire.Guest{Token: token + "+"} })
	signedIn("POST /v1/proxies/main/join", func(token string) any {
		joined.Store(&token)
		return wire.Joined{Status: wire.StatusReady, Connection: &wire.Connection{URL: "ws" + server.URL[4:] + "/game"}}
	})
	for _, step := range []struct {
		refusing bool
		playsAs  string
	}{{false, "1"}, {false, "1+"}, {true, "2"}, {true, "2+"}, {false, "1++"}} {
		refusing.Store(step.refusing)
		got := run(t, "", "play", "main")
		require.Zero(t, got.code, got.errOut)
		require.Equal(t, step.playsAs, *joined.Load())
		require.Equal(t, step.refusing, strings.Contains(got.errOut, "It is kept"))
	}
}
