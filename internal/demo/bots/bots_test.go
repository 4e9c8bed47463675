package bots_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/demo/bots"
	"github.com/worldtree/worldtree/internal/demo/protocol"
	"github.com/worldtree/worldtree/internal/testkit/leaks"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestMain(m *testing.M) { leaks.Main(m) }

// forgetful seats everybody, and starts each visit's counter at 0.
func forgetful(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/game" {
		_ = json.NewEncoder(w).Encode(wire.Joined{Status: wire.StatusReady, Connection: &wire.Connection{URL: "ws://" + r.Host + "/game"}})
		return
	}
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer conn.CloseNow()
	var counter int64
	for request := (protocol.Request{}); wsjson.Read(r.Context(), conn, &request) == nil; {
		if request.Type == protocol.Count {
			counter++
		}
		_ = wsjson.Write(r.Context(), conn, protocol.Event{Type: protocol.Welcome, ID: request.ID, Counter: &counter})
	}
}

func TestALostCounterIsReported(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(forgetful))
	defer server.Close()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	report, err := bots.Run(ctx, bots.Options{
		Client: client.New(server.URL, ""), Proxy: "main", Bots: 3, Duration: time.Minute, Pace: time.Millisecond,
		OnFault: func(bots.Fault) { stop() },
	})
	require.NoError(t, err)
	require.NotZero(t, report.WrongCounters)
	require.Zero(t, report.Faults[0].Got)
	require.Positive(t, report.Faults[0].Want)
	count := report.Of(bots.Count)
	require.True(t, 0 < count.P50 && count.P50 <= count.P99 && count.P99 <= count.Max, "%+v", count)
}
