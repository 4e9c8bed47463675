package e2e_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/providers/hosts/protocol"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// FuzzLinkMessages sends one message on the link of a ready game, in which ada is on her first visit.
func FuzzLinkMessages(f *testing.F) {
	for _, seed := range []string{
		``, `null`, `[{"type":"done"}]`, `{"type":"dance","id":{"a":[1]}}`, "{\"type\":\"done\",\"reason\":\"\xff\"}", strings.Repeat("[", 20_000),
		`{"type":"auth","token":"x"}`,
		`{"type":"hello","id":1,"players":[{"player":"ada","visit":1},{"player":"ada","visit":-9223372036854775808}],"joinable":false}`,
		`{"type":"heartbeat","id":null,"players":[{"player":"\ud800\"{,}","visit":9223372036854775807}]}`,
		`{"type":"ready","ports":{"game":1,"\u0000":2},"provider_id":"p"}`,
		`{"type":"admit","id":"a","ticket":"\u0000\ud800"}`,
		`{"type":"load","id":1e400,"scope":"player","key":"ada"}`,
		`{"type":"save","id":2,"scope":"world","key":"k","revision":0,"data":{"z":18446744073709551617, "a":"\u0000\ud83c<"}}`,
		`{"type":"save","id":3,"scope":"zone","key":"k","revision":9223372036854775807,"data":null}`,
		`{"type":"save","id":3,"scope":"zone","key":"k","revision":-1,"data":1}`,
		`{"type":"save","id":4,"scope":"player","key":"ada","visit":1,"data":[1.10],"position":{"x":"\u0000"}}`,
		`{"type":"travel","id":5,"players":["ada","ada"],"zone":"main","wait":1e-300}`,
		`{"type":"travel","id":5,"players":["ada"],"zone":"cave","position":"\u0000","wait":0}`,
		`{"type":"leave","id":6,"player":"ada","visit":1,"data":"\u0000","position":[1e400],"reconnect":true}`,
		`{"type":"done","reason":"\u0000"}`,
	} {
		f.Add([]byte(seed))
	}
	w := newFuzzWorld(f, strings.Replace(worldtest.Plain, "zones: [", "zones: [{name: field, map: Meadow, max_players: 4}, {name: cave, map: Cave, max_players: 4}, ", 1))
	var g *worldtest.Game
	f.Fuzz(func(t *testing.T, frame []byte) {
		w.begin(t)
		if g == nil {
			g = w.freshGame(t)
		}
		played := g
		if g = nil; tryMessage(t, played, frame) {
			g = played
		}
	})
}

// freshGame starts a world of its own, so that no back-off from an earlier one holds it up.
func (w *fuzzWorld) freshGame(t *testing.T) *worldtest.Game {
	code := fmt.Sprint("world", w.Count(`SELECT count(*) FROM game_server_proxies`))
	w.Apply(fmt.Sprintf("proxies: [{code: %s, name: World, profile: plain}]", code))
	w.Join("ada", code)
	proxyID := w.Proxy(code).ID
	var g *worldtest.Game
	w.Eventually("its game", func() bool {
		var id string
		require.NoError(t, w.DB.QueryRow(t.Context(), `SELECT coalesce(min(id::text), '') FROM game_server_instances WHERE proxy_id = $1`, proxyID).Scan(&id))
		for _, started := range w.Games() {
			if started.Assignment.InstanceID == id {
				g = started
			}
		}
		return g != nil
	})
	g.Boot()
	g.Admit(w.Seat("ada", code).Ticket)
	return g
}

// tryMessage checks what a message is answered with, and reports whether ada is still in the game.
func tryMessage(t *testing.T, g *worldtest.Game, frame []byte) bool {
	var header wire.Header
	readable := json.Unmarshal(frame, &header) == nil && utf8.Valid(frame) && len(header.ID) <= 256
	g.Send(frame)
	if readable && header.Type == "done" && json.Unmarshal(frame, &wire.Done{}) == nil {
		require.Equal(t, wire.CloseOver, g.Link().Closed())
		return false
	}

	// The link lives. Refusals and results each keep their own order, so one of each comes after all that does not wait.
	g.Ask(`{"type":"unknown"}`).Refused(wire.Invalid)
	g.Load("world", "k").Is("loaded")
	var replies []worldtest.Message
	if readable && header.Type == "admit" {
		replies = append(replies, g.Expect("error"))
	}
	for _, kind := range []string{"error", "start", "saved", "loaded", "left", "tickets"} {
		for g.Link().Has(kind) {
			replies = append(replies, g.Expect(kind))
		}
	}
	require.False(t, g.Link().Has("not JSON"))
	require.LessOrEqual(t, len(replies), 1)
	if !readable || header.Type == "save" || header.Type == "load" {
		require.Len(t, replies, 1)
	}
	for _, reply := range replies {
		require.True(t, utf8.Valid(reply.Raw), "%q", reply.Raw)
		if readable {
			require.Equal(t, compactJSON(t, header.ID), string(reply.ID))
		} else {
			reply.Is("error")
		}
		switch reply.Type {
		case "error":
			require.NotContains(t, []wire.Code{"", wire.Internal}, reply.Code)
			require.NotEmpty(t, reply.Detail)
		case "saved":
			var sent wire.Write
			require.NoError(t, json.Unmarshal(frame, &sent))
			require.Equal(t, compactJSON(t, sent.Data), compactJSON(t, g.Load(sent.Scope, sent.Key).Is("loaded").Data))
		}
	}
	if header.Type == "travel" {
		g.Hello() // or its late answer would be taken for the next input's
	}
	return g.Ask(`{"type":"save","scope":"player","key":"ada","visit":1,"data":1}`).Type == "saved"
}

func compactJSON(t *testing.T, text []byte) string {
	var out bytes.Buffer
	if len(text) > 0 {
		require.NoError(t, json.Compact(&out, text))
	}
	return out.String()
}

// FuzzHostMessages sends one message as a host, and then reads every page that shows what hosts have said.
func FuzzHostMessages(f *testing.F) {
	for _, seed := range []string{
		``, `{}`, `{"hello":{"address":"127.0.0.1%\u0000"}}`, `{"hello":{"region":"eu","ping_port":65536}}`,
		`{"hello":{"address":"::1","version":"\u0000","platform":"\ud800"},"log":{"id":"\u0000","text":"\u0000"}}`,
		`{"hello":{},"report":{"load":{"cores":-1,"cpu":1e308,"memory_bytes":9223372036854775807},"faults":["\u0000"],` +
			`"builds":[{"name":"game","revision":9223372036854775807,"state":"ready","spares":99999999999,"failure":"\u0000"}],` +
			`"containers":[{"id":"\u0000","ports":{"game":-1},"exit":"x"}]}}`,
	} {
		f.Add([]byte(seed))
	}
	w := newFuzzWorld(f, hostedWorlds("", `"*"`), worldtest.Providers(), worldtest.Config(func(c *config.Config) {
		c.Providers = []config.Provider{{Name: "hosts", Kind: config.KindHosts, Hosts: config.Hosts{HostTimeout: wire.Duration(worldtest.Timeout)}}}
	}))
	f.Fuzz(func(t *testing.T, frame []byte) {
		w.begin(t)
		ctx, cancel := context.WithTimeout(t.Context(), worldtest.Timeout)
		defer cancel()
		header := http.Header{"Authorization": {"Bearer " + w.Token(auth.Host, "box")}}
		conn, _, err := websocket.Dial(ctx, w.URL+protocol.Path, &websocket.DialOptions{HTTPHeader: header}) //nolint:bodyclose // Dial does
		require.NoError(t, err)
		defer func() { _ = conn.CloseNow() }()
		require.NoError(t, conn.Write(ctx, websocket.MessageText, frame))
		_ = conn.Write(ctx, websocket.MessageText, []byte("{")) // has the manager hang up once it has dealt with the input, if it has not yet
		for err == nil {
			_, _, err = conn.Read(ctx)
		}
		require.NoError(t, ctx.Err(), "the manager never hung up")
		for _, path := range []string{"/v1/hosts", "/v1/overview", "/v1/regions", "/v1/builds"} {
			accepted(t, w.Do("GET", path, w.Token(auth.Admin, "admin"), nil))
		}
	})
}
