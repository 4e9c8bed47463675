package dev_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/cli/dev"
	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/testkit/stores"
)

const anyPort = "127.0.0.1:0"

func TestMain(m *testing.M) {
	for _, name := range []string{"DATABASE_URL", "REDIS_URL", "SECRET", "URL"} {
		_ = os.Unsetenv("WORLDTREE_" + name)
	}
	stores.Main(m)
}

// screen passes on the first thing that is written to it.
type screen chan string

func (s screen) Write(p []byte) (int, error) {
	select {
	case s <- string(p):
	default:
	}
	return len(p), nil
}

type running struct {
	greeting, url, token string
	stop                 func() error
}

func start(t *testing.T, o dev.Options) running {
	ctx, cancel := context.WithCancel(t.Context())
	out, done := make(screen, 1), make(chan error, 1)
	o.Out = out
	go func() { done <- dev.Run(ctx, o) }()
	var r running
	select {
	case r.greeting = <-out:
	case err := <-done:
		t.Fatalf("dev ended: %v", err)
	}
	r.stop = sync.OnceValue(func() error {
		cancel()
		return <-done
	})
	t.Cleanup(func() { require.NoError(t, r.stop()) })
	match := regexp.MustCompile(`export WORLDTREE_URL=(\S+) WORLDTREE_TOKEN=(\S+)`).FindStringSubmatch(r.greeting)
	require.NotNil(t, match, r.greeting)
	r.url, r.token = match[1], match[2]
	return r
}

func call(t *testing.T, method, url, token, body string) string {
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Less(t, response.StatusCode, 300, string(answer))
	return string(answer)
}

func freeAddress(t *testing.T) string {
	l, err := net.Listen("tcp", anyPort)
	require.NoError(t, err)
	defer l.Close()
	return l.Addr().String()
}

func TestDataAndTokensOutlastARun(t *testing.T) {
	stores.NeedPostgresProgram(t)
	o := dev.Options{Listen: anyPort, Data: filepath.Join(stores.Folder(t), "data")}
	first := start(t, o)
	require.Contains(t, first.greeting, "play meadow")
	require.Contains(t, first.greeting, first.url+"/admin#token="+first.token+"\n")
	call(t, "POST", first.url+"/v1/proxies", first.token, `{"name": "Kept", "profile": "sandbox"}`)

	err := dev.Run(t.Context(), o)
	require.ErrorContains(t, err, fmt.Sprintf("in use by another `worldtree dev` (pid %d, at %s)", os.Getpid(), first.url))

	require.NoError(t, first.stop())
	for _, store := range []string{"postgres", "redis"} {
		port, err := os.ReadFile(filepath.Join(o.Data, store, "port"))
		require.NoError(t, err)
		_, err = net.Dial("tcp", "127.0.0.1:"+strings.TrimSpace(string(port)))
		require.Error(t, err, "%s still runs", store)
	}

	listed := call(t, "GET", start(t, o).url+"/v1/proxies?all=true", first.token, "")
	for _, name := range []string{"Kept", "meadow", "hideout"} {
		require.Contains(t, listed, name)
	}
}

func TestGivenStoresAndSurvivorsAddress(t *testing.T) {
	t.Setenv("WORLDTREE_DATABASE_URL", stores.Database(t))
	t.Setenv("WORLDTREE_REDIS_URL", stores.Redis(t))
	data, old := t.TempDir(), freeAddress(t)
	survivors := filepath.Join(data, "survivors")
	require.NoError(t, os.WriteFile(survivors, []byte(old), 0o600))
	held, err := net.Listen("tcp", old)
	require.NoError(t, err)
	other := freeAddress(t)
	require.NoError(t, held.Close())

	r := start(t, dev.Options{Listen: other, Data: data})
	require.Equal(t, "http://"+other, r.url)
	require.Contains(t, call(t, "GET", "http://"+old+"/v1/proxies", r.token, ""), "meadow")
	require.NoDirExists(t, filepath.Join(data, "postgres"))
	require.NoDirExists(t, filepath.Join(data, "redis"))
	require.NoError(t, r.stop())
	require.NoFileExists(t, survivors)
}

func TestWarningsAreShown(t *testing.T) {
	t.Setenv("WORLDTREE_DATABASE_URL", stores.Database(t))
	t.Setenv("WORLDTREE_REDIS_URL", stores.Redis(t))
	const text = `{"builds": [{"name": "a", "command": ["./a", "{proxy}"], "ports": {"game": 1}}]}`
	file := filepath.Join(t.TempDir(), "worlds.yaml")
	require.NoError(t, os.WriteFile(file, []byte(text), 0o600))

	r := start(t, dev.Options{Listen: anyPort, Data: t.TempDir(), WorldsFile: file})
	require.Contains(t, r.greeting, "Warning: "+file+":1: builds[0].command[1] has the unknown placeholder")
	for _, query := range []string{"", "?dry_run=true"} {
		applied := call(t, "POST", r.url+"/v1/apply"+query, r.token, text)
		require.Contains(t, applied, `"warnings":["worlds.yaml:1: builds[0].command[1] has`)
	}
}

func TestMistakesAreFoundBeforeAnyStoreStarts(t *testing.T) {
	taken, err := net.Listen("tcp", anyPort)
	require.NoError(t, err)
	defer taken.Close()
	mistyped := filepath.Join(t.TempDir(), "worlds.yaml")
	require.NoError(t, os.WriteFile(mistyped, []byte("bulds: []\n"), 0o600))

	for name, c := range map[string]struct {
		options      dev.Options
		secret, says string
	}{
		"a port in use":  {options: dev.Options{Listen: taken.Addr().String()}, says: "--listen"},
		"no port":        {options: dev.Options{Listen: "localhost"}, says: "HOST:PORT"},
		"a mistyped key": {options: dev.Options{Listen: anyPort, WorldsFile: mistyped}, says: "builds"},
		"a missing file": {options: dev.Options{Listen: anyPort, WorldsFile: "nowhere.yaml"}, says: "nowhere.yaml"},
		"a short secret": {options: dev.Options{Listen: anyPort}, secret: "short", says: "32"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("WORLDTREE_SECRET", c.secret)
			c.options.Data = t.TempDir()
			require.ErrorContains(t, dev.Run(t.Context(), c.options), c.says)
			require.NoDirExists(t, filepath.Join(c.options.Data, "postgres"))
		})
	}
}

func TestItsGatewayAnswersForASleepingWorld(t *testing.T) {
	t.Setenv("WORLDTREE_DATABASE_URL", stores.Database(t))
	t.Setenv("WORLDTREE_REDIS_URL", stores.Redis(t))
	worlds := filepath.Join(t.TempDir(), "worlds.yaml")
	require.NoError(t, os.WriteFile(worlds, []byte(`
builds: [{name: a, command: [a], ports: {game: 1/udp}, wrap: {}, gateway: {protocol: raknet}}]
profiles: [{name: a, build: a, zones: [{name: a, max_players: 3}]}]
proxies: [{code: home, name: Home, profile: a}]`), 0o600))
	r := start(t, dev.Options{Listen: anyPort, Data: t.TempDir(), WorldsFile: worlds, GatewayPorts: config.PortRange{Low: 6600, High: 6609}})
	require.Contains(t, r.greeting, "127.0.0.1:6600")

	conn, err := net.Dial("udp", "127.0.0.1:6600")
	require.NoError(t, err)
	defer conn.Close()
	require.Eventually(t, func() bool {
		_, _ = conn.Write([]byte("\x01anytime.\x00\xff\xff\x00\xfe\xfe\xfe\xfe\xfd\xfd\xfd\xfd\x12\x34\x56\x78"))
		_ = conn.SetReadDeadline(time.Now().Add(time.Second))
		pong := make([]byte, 1500)
		n, _ := conn.Read(pong)
		return strings.Contains(string(pong[:n]), ";Home (asleep);")
	}, time.Minute, 20*time.Millisecond)
}
