package api_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/cli"
	"github.com/worldtree/worldtree/internal/manager"
)

func TestTheCommandLineSignsOnlyForAManagerThatProvesItself(t *testing.T) {
	const earlier = "an earlier secret, also of 32 bytes or more"
	s := newSite(t, func(o *manager.Options) { o.AcceptedSecrets = []string{earlier} })
	target, err := url.Parse(s.url)
	require.NoError(t, err)
	var tokens atomic.Int32
	relay := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		if r.In.Header.Get("Authorization") != "" {
			tokens.Add(1)
		}
		r.SetURL(target)
	}})
	t.Cleanup(relay.Close)
	// The same, but it asks for the proof of the manager's own URL.
	rewriting := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if query := r.URL.Query(); query.Has("url") {
			query.Set("url", s.url)
			r.URL.RawQuery = query.Encode()
		}
		relay.Config.Handler.ServeHTTP(w, r)
	}))
	t.Cleanup(rewriting.Close)

	t.Setenv("WORLDTREE_URL", "")
	t.Setenv("WORLDTREE_TOKEN", "")
	for _, c := range []struct {
		secret, url string
		signs       bool
	}{
		{secret, s.url + "/", true}, {earlier, s.url, true}, {secret, "http://localhost:" + target.Port(), true},
		{secret, relay.URL, false}, {secret, rewriting.URL, false}, {"the secret of another installation", s.url, false},
	} {
		t.Setenv("WORLDTREE_SECRET", c.secret)
		var said strings.Builder
		code := cli.Run(t.Context(), []string{"builds", "list", "--url", c.url}, nil, io.Discard, &said)
		require.Equal(t, c.signs, code == 0, "%v: %s", c, &said)
		require.Equal(t, !c.signs, strings.Contains(said.String(), "did not prove"), c)
	}
	require.Zero(t, tokens.Load())
}
