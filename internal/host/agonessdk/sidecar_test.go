package agonessdk_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/host/agonessdk"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const timeout = time.Minute

type game struct {
	*agonessdk.Sidecar
	t              *testing.T
	host, grpcPort string
	stop           func()
	wait           func() error
}

func start(t *testing.T, health providers.Health) game {
	return serve(t, agonessdk.GameServer{
		Name: "one", Address: "127.0.0.1", Ports: map[string]int{"game": 7777, "beacon": 12345}, Health: health,
	})
}

func serve(t *testing.T, gs agonessdk.GameServer) game {
	listen := func() net.Listener {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		return l
	}
	rpc, rest := listen(), listen()
	s := agonessdk.New(gs)
	ctx, stop := context.WithTimeout(t.Context(), 2*timeout)
	ended := make(chan error, 1)
	go func() { ended <- s.Serve(ctx, rpc, rest) }()
	wait := sync.OnceValue(func() error { return <-ended })
	t.Cleanup(func() { stop(); _ = wait() })
	return game{s, t, rest.Addr().String(), fmt.Sprint(rpc.Addr().(*net.TCPAddr).Port), stop, wait}
}

func (g game) open(request, body string) *http.Response {
	method, path, _ := strings.Cut(request, " ")
	req, err := http.NewRequest(method, "http://"+g.host+path, strings.NewReader(body))
	require.NoError(g.t, err)
	resp, err := http.DefaultClient.Do(req)
	require.NoError(g.t, err)
	g.t.Cleanup(func() { resp.Body.Close() })
	return resp
}

func (g game) call(request, body string, status int) string {
	g.t.Helper()
	resp := g.open(request, body)
	reply, err := io.ReadAll(resp.Body)
	require.NoError(g.t, err)
	require.Equal(g.t, status, resp.StatusCode, "%s: %s", request, reply)
	return string(reply)
}

// raw sends headers that Go's client would tidy.
func (g game) raw(path, headers string) (*http.Response, *bufio.Reader) {
	conn, err := net.Dial("tcp", g.host)
	require.NoError(g.t, err)
	g.t.Cleanup(func() { conn.Close() })
	require.NoError(g.t, conn.SetDeadline(time.Now().Add(timeout)))
	fmt.Fprintf(conn, "GET %s HTTP/1.1\r\n%s\r\n\r\n", path, strings.ReplaceAll(headers, "\n", "\r\n"))
	reader := bufio.NewReader(conn)
	resp, err := http.ReadResponse(reader, nil)
	require.NoError(g.t, err)
	return resp, reader
}

// summary is a watch message's state and MAP annotation.
func summary(t *testing.T, message []byte) string {
	var m struct {
		Result struct {
			Meta   struct{ Annotations map[string]string } `json:"object_meta"`
			Status struct{ State string }
		}
	}
	require.NoError(t, json.Unmarshal(message, &m))
	return strings.TrimSpace(m.Result.Status.State + " " + m.Result.Meta.Annotations["MAP"])
}

func TestWatchesSeeAHeldAllocationAndTheShutdown(t *testing.T) {
	g := start(t, providers.Health{})
	g.Allocate(map[string]string{"MAP": "forest"})
	lines := bufio.NewScanner(g.open("GET /watch/gameserver", "{}").Body)
	conn, _, err := websocket.Dial(t.Context(), "ws://"+g.host+"/watch/gameserver", nil)
	require.NoError(t, err)
	defer conn.CloseNow()
	next := func(want string) {
		require.True(t, lines.Scan())
		require.Equal(t, want, summary(t, lines.Bytes()))
		_, message, err := conn.Read(t.Context())
		require.NoError(t, err)
		require.Equal(t, want, summary(t, message))
	}

	next("Scheduled")
	g.call("POST /ready", "{}", 200)
	<-g.Ready()
	require.False(t, g.Available())
	require.Equal(t, "{}", g.call("POST /shutdown", "{}", 200))
	require.ErrorIs(t, g.wait(), agonessdk.ErrShutdown)
	next("Ready")
	next("Allocated forest")
	next("Shutdown forest")
	require.False(t, lines.Scan())
}

func TestAvailable(t *testing.T) {
	g := start(t, providers.Health{})
	require.False(t, g.Available())
	for _, away := range []string{"POST /reserve", "POST /allocate"} {
		g.call("POST /ready", "", 200)
		require.True(t, g.Available())
		g.call(away, `{"seconds": "0"}`, 200)
		require.False(t, g.Available())
	}
	g.Allocate(nil)
	g.call("POST /ready", "{}", 200)
	require.False(t, g.Available(), "a server is handed out once")
	g.stop()
	require.NoError(t, g.wait())
}

func TestGameServerHasWhatUnityNeeds(t *testing.T) {
	var server map[string]map[string]any
	require.NoError(t, json.Unmarshal([]byte(start(t, providers.Health{}).call("GET /gameserver", "{}", 200)), &server))
	for _, varying := range []string{"uid", "creation_timestamp"} {
		require.IsType(t, "", server["object_meta"][varying])
		delete(server["object_meta"], varying)
	}
	got, err := json.Marshal(server)
	require.NoError(t, err)
	require.JSONEq(t, `{
		"object_meta": {"name": "one", "namespace": "default", "resource_version": "1", "generation": "1",
			"deletion_timestamp": "0", "annotations": {}, "labels": {}},
		"spec": {"health": {"disabled": false, "period_seconds": 10, "failure_threshold": 10, "initial_delay_seconds": 120}},
		"status": {"state": "Scheduled", "address": "127.0.0.1", "addresses": [{"type": "ExternalIP", "address": "127.0.0.1"}],
			"ports": [{"name": "beacon", "port": 12345}, {"name": "game", "port": 7777}],
			"players": null, "counters": {}, "lists": {}}}`, string(got))
}

func TestRESTReplies(t *testing.T) {
	g := start(t, providers.Health{})
	const rooms, ids = " /v1beta1/counters/rooms", " /v1beta1/lists/ids"
	for _, step := range []struct {
		request, body string
		status        int
		want          string
	}{
		{"POST /health", `{}`, 200, `{}`},
		{"POST /health", ``, 400, `send {}`},
		{"GET /nope", ``, 404, `{"code":5,"details":[],"message":"Not Found"}`},
		{"GET /ready", ``, 501, `{"code":12,"details":[],"message":"Method Not Allowed"}`},
		{"PUT /metadata/label", `{"key":`, 400, `{"code":3,"details":[],"message":"unexpected EOF"}`},
		{"PUT /metadata/label", `{"key":"bad","value":"a b/c"}`, 400, `invalid label value`},
		{"PUT /metadata/annotation", `{"key":"a/b"}`, 400, `invalid key`},
		{"PUT /metadata/annotation", `{"key":"a","value":"` + strings.Repeat("x", 300_000) + `"}`, 400, `store less`},
		{"PUT /metadata/annotation", `{"key":"status","value":"a b/c"}`, 200, `{}`},
		{"GET /gameserver", `anything`, 200, `"annotations":{"agones.dev/sdk-status":"a b/c"},"labels":{}`},
		{"GET" + rooms, ``, 200, `{"name":"rooms","count":"0","capacity":"1000"}`},
		{"PATCH" + rooms, `{"count":"2","capacity":10}`, 200, `{"name":"rooms","count":"2","capacity":"10"}`},
		{"PATCH" + rooms, `{"countDiff":-1}`, 200, `"count":"1"`},
		{"PATCH" + rooms, `{"countDiff":"100"}`, 500, `"code":2,"details":[],"message":"out of range. Count must be within range [0,Capacity]. Found Count: 101, Capacity: 10"`},
		{"PATCH" + rooms, `{"count":0}`, 200, `"count":"0"`},
		{"PATCH" + ids, `{"capacity":2,"values":["a","a","b","c"]}`, 200, `{"name":"ids","capacity":"2","values":["a","b"]}`},
		{"POST" + ids + ":addValue", `{"value":"c"}`, 500, `No available capacity. Current Capacity: 2, List Size: 2`},
		{"POST" + ids + ":removeValue", `{"value":"c"}`, 500, `not found: value c not in list ids`},
		{"POST" + ids + ":removeValue", `{"value":"a"}`, 200, `"values":["b"]`},
		{"POST" + ids + ":addValue", `{"value":"b"}`, 500, `already exists`},
		{"PATCH" + ids + "?updateMask=values", `{"capacity":9,"values":["z"]}`, 200, `"capacity":"2","values":["z"]`},
		{"PATCH" + ids, `{"values":[]}`, 200, `"capacity":"2","values":[]`},
		{"PATCH" + ids, `{"capacity":1001}`, 500, `out of range`},
		{"PATCH /v1beta1/counters/a%FF", `{"count":7}`, 200, `"count":"7"`},
		{"GET /gameserver", ``, 200, `"count":"7"`},
	} {
		require.Contains(t, g.call(step.request, step.body, step.status), step.want, step.request)
	}
	require.True(t, g.Pinged())
}

const upgrade = "Host: 127.0.0.1\nConnection: Upgrade\nUpgrade: websocket\nSec-WebSocket-Version: 13\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ=="

func TestUnrealHandshake(t *testing.T) {
	g := start(t, providers.Health{})
	const madeUp = "Ab-_0123456789abcdefgh"
	for headers, accept := range map[string]string{
		upgrade + "\nOrigin: http://127.0.0.1\nSec-WebSocket-Key: " + madeUp + "\nSec-WebSocket-Version: 13": "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=",
		upgrade + ", " + madeUp + "\nOrigin: 127.0.0.1":                                                      "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=",
		strings.Replace(upgrade, "dGhlIHNhbXBsZSBub25jZQ==", madeUp, 1):                                      "v98qBM/0wbMXgWTWXBgNKWxXcMg=",
	} {
		resp, frames := g.raw("/watch/gameserver", headers+"\nUser-Agent: X-UnrealEngine-Agent")
		require.Equal(t, http.StatusSwitchingProtocols, resp.StatusCode, headers)
		require.Equal(t, accept, resp.Header.Get("Sec-WebSocket-Accept"))
		frame, err := frames.ReadString(':')
		require.NoError(t, err)
		require.Contains(t, frame, `{"result":`)
	}
}

func TestWebPagesAreRefused(t *testing.T) {
	g := start(t, providers.Health{})
	for _, headers := range []string{
		"Host: rebound.example",
		"Host: localhost\nOrigin: http://localhost:3000",
		"Host: localhost\nSec-Fetch-Site: cross-site",
		upgrade + "\nOrigin: https://page.example",
		upgrade + "\nOrigin: null",
		upgrade + "\nOrigin: http://127.0.0.1\nUser-Agent: Mozilla/5.0",
	} {
		for _, path := range []string{"/gameserver", "/watch/gameserver"} {
			resp, _ := g.raw(path, headers)
			require.Equal(t, http.StatusForbidden, resp.StatusCode, headers)
		}
	}
	for _, host := range []string{"localhost:9358", "[::1]:9358", "127.0.0.1"} {
		resp, _ := g.raw("/gameserver", "Host: "+host)
		require.Equal(t, http.StatusOK, resp.StatusCode, host)
	}
}

func TestASilentGameIsUnhealthy(t *testing.T) {
	health := providers.Health{InitialDelay: new(wire.Duration(0)), Period: wire.Duration(time.Millisecond), FailureThreshold: 3}
	require.ErrorContains(t, start(t, health).wait(), "missed 3 health checks")
}

func TestCountersAndListsStartAsTheBuildDeclaresThem(t *testing.T) {
	build := providers.Build{Wrap: &providers.Wrap{}, Agones: &providers.Fleet{Template: []byte(`{"spec": {"sdkServer": {},
		"counters": {"rooms": {"count": 1, "capacity": 10}, "closed": {"capacity": 0}},
		"lists": {"players": {"values": ["test0", "test1"], "capacity": 100}, "bots": {}}}}`)}}
	var forTheWrapper providers.Build
	require.NoError(t, json.Unmarshal([]byte(build.Wrapped().Env[providers.KeyWrap]), &forTheWrapper))
	for _, b := range []providers.Build{build, forTheWrapper} {
		first, err := b.FirstValues()
		require.NoError(t, err)
		g := serve(t, agonessdk.GameServer{First: first})
		for path, want := range map[string]string{
			"counters/rooms":  `{"name": "rooms", "count": "1", "capacity": "10"}`,
			"counters/closed": `{"name": "closed", "count": "0", "capacity": "0"}`,
			"lists/players":   `{"name": "players", "values": ["test0", "test1"], "capacity": "100"}`,
			"lists/bots":      `{"name": "bots", "values": [], "capacity": "1000"}`,
		} {
			require.JSONEq(t, want, g.call("GET /v1beta1/"+path, "", http.StatusOK))
		}
		require.Contains(t, g.call("GET /gameserver", "", http.StatusOK), `"test1"`)
	}
}
