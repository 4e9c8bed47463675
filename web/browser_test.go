package web_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/examples"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
)

func TestMain(m *testing.M) { worldtest.Main(m) }

// TestBrowser runs each script of tests/ against a manager of its own, in Chromium or in WORLDTREE_TEST_BROWSER.
func TestBrowser(t *testing.T) {
	browser := findBrowser(t)
	scripts, err := filepath.Glob("tests/*.test.js")
	require.NoError(t, err)
	require.NotEmpty(t, scripts)
	browsers := make(chan struct{}, 2)
	for _, script := range scripts {
		t.Run(strings.TrimSuffix(filepath.Base(script), ".test.js"), func(t *testing.T) {
			t.Parallel()
			browsers <- struct{}{}
			t.Cleanup(func() { <-browsers })
			runScript(t, browser, script)
		})
	}
}

func findBrowser(t *testing.T) string {
	if _, err := exec.LookPath("node"); err != nil {
		t.Skip("node is not on PATH")
	}
	if _, err := os.Stat("../node_modules/playwright-core"); err != nil {
		t.Skip("playwright-core is not installed; run npm ci")
	}
	if name := os.Getenv("WORLDTREE_TEST_BROWSER"); name != "" {
		path, err := exec.LookPath(name)
		require.NoError(t, err)
		return path
	}
	// The headless shell takes a quarter of the full browser's time to open a page.
	for _, name := range []string{"chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skip("chromium is not on PATH")
	return ""
}

func installation(t *testing.T, script string) *worldtest.World {
	switch filepath.Base(script) {
	case "hosts.test.js":
		return withHost(t)
	case "wrapped.test.js":
		return withWrapped(t)
	case "realm.test.js":
		mmo, err := os.ReadFile("../examples/mmo.yaml")
		require.NoError(t, err)
		return worldtest.New(t, string(mmo), worldtest.Demo())
	case "gateway.test.js":
		return withGateway(t)
	}
	return worldtest.New(t, string(examples.Worlds), worldtest.Demo())
}

// underPrefix serves a manager as a studio's site would: over HTTPS, and below a path.
func underPrefix(t *testing.T, manager string) string {
	target, err := url.Parse(manager)
	require.NoError(t, err)
	mux := http.NewServeMux()
	mux.Handle("/play/", http.StripPrefix("/play", httputil.NewSingleHostReverseProxy(target)))
	site := httptest.NewTLSServer(mux)
	t.Cleanup(site.Close)
	return site.URL + "/play"
}

func runScript(t *testing.T, browser, script string) {
	// Go runs a cached test again only for the files and variables that the test itself has read.
	_ = os.Getenv("WORLDTREE_SHOTS")
	require.FileExists(t, script)
	require.FileExists(t, "tests/site.js")
	require.FileExists(t, "tests/launch.js")

	w := installation(t, script)
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()

	// Orders are carried out on the test's goroutine, where they may fail it.
	orders := make(chan func())
	order := func(do func()) http.HandlerFunc {
		return func(http.ResponseWriter, *http.Request) {
			done := make(chan struct{})
			select {
			case orders <- func() { defer close(done); do() }:
				<-done
			case <-t.Context().Done():
			}
		}
	}
	mux := http.NewServeMux()
	mux.Handle("POST /stop", order(w.Stop))
	mux.Handle("POST /start", order(w.Start))
	control := httptest.NewServer(mux)
	t.Cleanup(control.Close)

	node := exec.CommandContext(ctx, "node", "--no-opt", "--test-reporter=spec", script)
	node.WaitDelay = 5 * time.Second
	node.Env = append(os.Environ(),
		"WORLDTREE_URL="+w.URL,
		"WORLDTREE_SECRET="+worldtest.Secret,
		"WORLDTREE_ADMIN_TOKEN="+w.Token(auth.Admin, "admin"),
		"WORLDTREE_PREFIXED_URL="+underPrefix(t, w.URL),
		"WORLDTREE_CONTROL="+control.URL,
		"WORLDTREE_BROWSER="+browser,
		"WORLDTREE_DOWNLOADS="+t.TempDir(),
	)
	var output []byte
	exited := make(chan error, 1)
	go func() {
		var err error
		output, err = node.CombinedOutput()
		exited <- err
	}()
	for {
		select {
		case do := <-orders:
			do()
		case err := <-exited:
			t.Logf("\n%s", output)
			require.NoError(t, err)
			require.Regexp(t, `(?s) pass [1-9].* skipped 0`, string(output), "it must run its tests, and skip none")
			return
		}
	}
}
