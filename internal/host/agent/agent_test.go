//go:build linux || darwin

package agent_test

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/host/agent"
	"github.com/worldtree/worldtree/internal/testkit/leaks"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/providers/hosts/protocol"
)

const (
	token    = "the-host-token"
	patience = time.Minute
	tick     = 10 * time.Millisecond
	// game prints its pid first.
	game = "#!/bin/sh\necho $$; cat map.txt; env; echo up; exec sleep 300\n"
)

var nextPort atomic.Int32

func TestMain(m *testing.M) {
	_ = os.Setenv("WORLDTREE_TOKEN", token)
	leaks.Main(m)
}

// manager is scripted by its test.
type manager struct {
	t       *testing.T
	ctx     context.Context
	options agent.Options
	links   chan *websocket.Conn
	// refusal is the body of a 403, and refused counts those.
	refusal atomic.Value
	refused atomic.Int32

	conn  *websocket.Conn
	hello protocol.Hello
	// last is the last message with orders, which is repeated so that the agent keeps its link.
	last protocol.Down
}

func newManager(t *testing.T) *manager {
	t.Parallel()
	ctx, cancel := context.WithTimeout(context.Background(), 2*patience)
	m := &manager{t: t, ctx: ctx, links: make(chan *websocket.Conn, 100)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := m.refusal.Load().(string); body != "" || r.URL.Path != protocol.Path || r.Header.Get("Authorization") != "Bearer "+token {
			http.Error(w, body, http.StatusForbidden)
			m.refused.Add(1)
		} else if conn, err := websocket.Accept(w, r, nil); err == nil {
			m.links <- conn
		}
	}))
	low := 16400 + int(nextPort.Add(4))
	m.options = agent.Options{URL: server.URL, Token: token, Dir: t.TempDir(), Address: "127.0.0.1", Region: "eu", PortLow: low, PortHigh: low + 1}
	t.Cleanup(func() {
		defer cancel()
		defer server.Close()
		m.refusal.Store(`{"code":"forbidden","detail":"this host is revoked; an admin can activate it"}`)
		require.ErrorIs(t, agent.Run(context.Background(), m.options), agent.ErrRevoked)
	})
	return m
}

// run returns a wait for the agent's end, and a way to ask for that.
func (m *manager) run() (wait func() error, stop func()) {
	ctx, cancel := context.WithCancel(m.ctx)
	done := make(chan error, 1)
	go func() { done <- agent.Run(ctx, m.options) }()
	wait = sync.OnceValue(func() error { return <-done })
	m.t.Cleanup(func() { cancel(); _ = wait() })
	return wait, func() { cancel(); require.NoError(m.t, wait()) }
}

func (m *manager) accept() protocol.Report {
	select {
	case m.conn = <-m.links:
	case <-m.ctx.Done():
		m.t.Fatal("the agent did not dial")
	}
	m.conn.SetReadLimit(protocol.MaxMessage)
	up := m.read()
	m.hello, m.last = *up.Hello, protocol.Down{}
	return *up.Report
}

func (m *manager) read() (up protocol.Up) {
	require.NoError(m.t, wsjson.Read(m.ctx, m.conn, &up))
	return up
}

func (m *manager) send(down protocol.Down) { require.NoError(m.t, wsjson.Write(m.ctx, m.conn, down)) }

func (m *manager) order(builds []protocol.Build, containers ...protocol.Order) {
	m.last.Orders = &protocol.Orders{Installation: "one", Builds: builds, Containers: containers}
	m.send(m.last)
}

func (m *manager) await(holds func(protocol.Report) bool) protocol.Report {
	for {
		if up := m.read(); up.Report != nil && holds(*up.Report) {
			return *up.Report
		}
		m.send(m.last)
	}
}

func containers(n int) func(protocol.Report) bool {
	return func(r protocol.Report) bool { return len(r.Containers) == n }
}

func (m *manager) log(container string) protocol.LogAnswer {
	m.send(protocol.Down{Log: &protocol.LogRequest{ID: "q", Container: container, Limit: 10_000}})
	for {
		if up := m.read(); up.Log != nil {
			require.Equal(m.t, "q", up.Log.ID)
			require.NotContains(m.t, up.Log.Text, token)
			return *up.Log
		}
	}
}

func (m *manager) pid(container string) int {
	for ; ; time.Sleep(tick) {
		if text := m.log(container).Text; strings.HasSuffix(text, "\nup\n") {
			require.Contains(m.t, text, "\nthe map\n")
			pid, err := strconv.Atoi(strings.Fields(text)[0])
			require.NoError(m.t, err)
			return pid
		}
	}
}

func alive(pid int) bool { return syscall.Kill(pid, 0) == nil }

// build is served once the first failures requests have been refused.
func (m *manager) build(failures int32) (protocol.Build, *atomic.Int32) {
	var data bytes.Buffer
	w := tar.NewWriter(&data)
	for name, text := range map[string]string{"game": game, "map.txt": "the map\n"} {
		require.NoError(m.t, w.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(text))}))
		_, _ = w.Write([]byte(text))
	}
	require.NoError(m.t, w.Close())
	var pulls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if pulls.Add(1) <= failures {
			w.WriteHeader(http.StatusBadGateway)
		}
		_, _ = w.Write(data.Bytes())
	}))
	m.t.Cleanup(server.Close)
	return protocol.Build{Revision: 1, Spec: providers.Build{
		Name: "arena", Command: []string{"./game"}, Ports: map[string]providers.Port{"game": {Number: 7777, Protocol: "udp"}},
		Archive: &providers.Archive{URL: server.URL, SHA256: fmt.Sprintf("%x", sha256.Sum256(data.Bytes()))},
	}}, &pulls
}

func start(id string, b protocol.Build) protocol.Order {
	return protocol.Order{ID: id, Start: &protocol.Start{Build: b}}
}

func TestGamesOutliveTheAgentAndStartOnce(t *testing.T) {
	m := newManager(t)
	b, pulls := m.build(0)
	builds := []protocol.Build{b}
	_, stop := m.run()
	require.Equal(t, 2, m.accept().Load.FreePorts)
	require.Equal(t, "eu", m.hello.Region)
	require.ErrorContains(t, agent.Run(m.ctx, m.options), "another agent is using")
	m.order(builds, start("a", b))
	first, pid := m.await(containers(1)), m.pid("a")
	require.Equal(t, 1, first.Load.FreePorts)
	require.Contains(t, m.log("").Text, "container started")
	require.True(t, m.log("nobody").Missing)

	require.NoError(t, m.conn.CloseNow())
	require.Equal(t, first.Containers, m.accept().Containers)
	stop()
	_, stop = m.run()
	require.Equal(t, first.Containers, m.accept().Containers)
	require.Equal(t, first.Containers, m.read().Report.Containers)
	require.True(t, alive(pid), "it has had no orders")

	m.order(builds)
	m.await(containers(0))
	require.False(t, alive(pid))
	stop()
	m.run()
	m.accept()
	m.order(builds, start("a", b))
	require.Contains(t, m.await(containers(1)).Containers[0].Exit, "no longer")
	require.EqualValues(t, 1, pulls.Load())
}

func TestCrashesAndFullnessAreReported(t *testing.T) {
	m := newManager(t)
	b, _ := m.build(0)
	m.run()
	m.accept()
	m.order([]protocol.Build{b}, start("a", b), start("b", b), start("c", b))
	require.True(t, m.await(containers(3)).Containers[2].Full)
	require.NoError(t, syscall.Kill(m.pid("a"), syscall.SIGKILL))
	report := m.await(func(r protocol.Report) bool { return r.Containers[0].Exit != "" })
	require.Contains(t, report.Containers[0].Exit, "killed")
	require.Empty(t, report.Containers[1].Exit)
}

func TestABadBuildLeavesTheOthersServing(t *testing.T) {
	m := newManager(t)
	late, _ := m.build(1)
	wrong, _ := m.build(0)
	wrong.Revision, wrong.Spec.Archive.SHA256 = 2, strings.Repeat("0", 64)
	missing := protocol.Build{Spec: providers.Build{Name: "other", Command: []string{"no-such-game"}}}
	builds := []protocol.Build{late, wrong, missing}
	m.run()
	m.accept()
	m.order(builds)
	m.await(func(r protocol.Report) bool {
		return len(r.Builds) == 3 && strings.Contains(r.Builds[0].Failure, "502")
	})
	report := m.await(func(r protocol.Report) bool { return r.Builds[0].State == "ready" && r.Builds[1].State == "failed" })
	require.Contains(t, report.Builds[1].Failure, "checksum")
	require.Contains(t, strings.Join(report.Faults, "\n"), `"no-such-game" was not found`)
	m.order(builds, start("a", late), start("b", wrong))
	require.Contains(t, m.await(containers(2)).Containers[1].Exit, "checksum")
	require.True(t, alive(m.pid("a")))
}

func TestASpareIsClaimedAndRevokingStopsAll(t *testing.T) {
	m := newManager(t)
	b, _ := m.build(0)
	b.Spec.SDK, b.Spec.Warm = providers.SDKAgones, 1
	wait, _ := m.run()
	m.accept()
	m.order([]protocol.Build{b})
	warm := m.await(func(r protocol.Report) bool { return len(r.Builds) == 1 && r.Builds[0].Spares == 1 })
	require.Equal(t, 1, warm.Load.FreePorts)
	m.order([]protocol.Build{b}, start("a", b))
	m.await(containers(1))
	pid := m.pid("a")
	require.NotContains(t, m.log("a").Text, "WORLDTREE_CONTAINER=a\n", "it was started as a spare")

	_ = m.conn.Close(protocol.CloseRevoked, "")
	require.ErrorIs(t, wait(), agent.ErrRevoked)
	require.Eventually(t, func() bool { return !alive(pid) }, patience, tick)
	left, _ := os.ReadDir(m.options.Dir + "/containers")
	require.Empty(t, left)
}

func TestOnlyItsOwnManagerStopsItsGames(t *testing.T) {
	m := newManager(t)
	b, _ := m.build(0)
	wait, _ := m.run()
	m.accept()
	m.order([]protocol.Build{b}, start("a", b))
	pid := m.pid("a")

	for _, body := range []string{
		"<html>blocked</html>", `{"code":"waf_blocked"}`, `{"code":"forbidden","detail":"this address is not allowed"}`,
	} {
		m.refusal.Store(body)
		_ = m.conn.CloseNow()
		before := m.refused.Load()
		require.Eventually(t, func() bool { return m.refused.Load() >= before+2 }, patience, tick, body)
	}
	m.refusal.Store("")
	m.accept()
	m.send(protocol.Down{Orders: &protocol.Orders{Installation: "two"}})
	m.await(func(r protocol.Report) bool {
		return strings.Contains(strings.Join(r.Faults, ""), "another installation")
	})
	_ = m.conn.Close(protocol.CloseReplaced, "")
	require.ErrorIs(t, wait(), agent.ErrReplaced)
	require.True(t, alive(pid))
}

func TestASilentManagerIsDialledAgain(t *testing.T) {
	m := newManager(t)
	m.run()
	m.accept()
	silent := m.conn
	m.accept()
	require.NotSame(t, silent, m.conn)
}

func TestPings(t *testing.T) {
	m := newManager(t)
	m.options.PingListen = "127.0.0.1:0"
	m.run()
	m.accept()
	m.options.PingListen = ""
	url := fmt.Sprintf("http://127.0.0.1:%d/ping", m.hello.PingPort)
	response, err := http.Get(url)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Equal(t, http.StatusNoContent, response.StatusCode)
	require.Equal(t, "*", response.Header.Get("Access-Control-Allow-Origin"))

	conn, _, err := websocket.Dial(m.ctx, url, &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {"https://game.example"}}})
	require.NoError(t, err)
	defer conn.CloseNow()
	require.NoError(t, conn.Write(m.ctx, websocket.MessageText, []byte("1")))
	_, echo, err := conn.Read(m.ctx)
	require.NoError(t, err)
	require.Equal(t, "1", string(echo))
	require.NoError(t, conn.Write(m.ctx, websocket.MessageText, make([]byte, 200)))
	_, _, err = conn.Read(m.ctx)
	require.Equal(t, websocket.StatusMessageTooBig, websocket.CloseStatus(err))
}
