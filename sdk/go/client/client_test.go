package client_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/leaks"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestMain(m *testing.M) { leaks.Main(m) }

// script is a server that gives its answers in turn, repeating the last, and notes what it was asked.
type script struct {
	mu          sync.Mutex
	calls, keys []string
}

func play(t *testing.T, answers ...http.HandlerFunc) (*client.Client, *script) {
	t.Parallel()
	s := &script{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer token" {
			t.Error("a call came without the token")
		}
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		next := answers[min(len(s.calls), len(answers)-1)]
		s.calls = append(s.calls, r.Method+" "+r.RequestURI+" "+string(body))
		s.keys = append(s.keys, r.Header.Get("Idempotency-Key"))
		s.mu.Unlock()
		next(w, r)
	}))
	t.Cleanup(server.Close)
	return client.New(server.URL+"/prefix/", "token\n"), s
}

func (s *script) asked() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func limited(seconds string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Retry-After", seconds)
		answer(429, `{"code":"rate_limited","detail":"slow down"}`)(w, r)
	}
}

func drop(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func queued(position int) http.HandlerFunc {
	return answer(202, fmt.Sprintf(`{"status":"queued","reason":"full","position":%d}`, position))
}

func TestListsFollowCursorsOnlyAsFarAsNeeded(t *testing.T) {
	first := answer(200, `{"items":[{"id":"a"},{"id":"b"}],"next_cursor":"c+1"}`)
	c, s := play(t, first, answer(200, `{"items":[{"id":"c"}],"next_cursor":null}`), first)
	list := c.Proxies(t.Context(), client.ProxyFilter{Search: "a&b", HasPassword: new(false), All: true})
	proxies, err := client.Collect(list, 0)
	require.NoError(t, err)
	require.Equal(t, []wire.Proxy{{ID: "a"}, {ID: "b"}, {ID: "c"}}, proxies)
	proxies, err = client.Collect(list, 2)
	require.NoError(t, err)
	require.Len(t, proxies, 2)
	require.Equal(t, []string{
		"GET /prefix/v1/proxies?all=true&has_password=false&limit=200&q=a%26b ",
		"GET /prefix/v1/proxies?all=true&cursor=c%2B1&has_password=false&limit=200&q=a%26b ",
		"GET /prefix/v1/proxies?all=true&has_password=false&limit=200&q=a%26b ",
	}, s.asked())

	_, err = client.Collect(list, 0)
	require.ErrorContains(t, err, "does not move on")
}

func TestNamesStayInTheirSegment(t *testing.T) {
	c, s := play(t, answer(200, `{}`))
	_, err := c.Save(t.Context(), "..", "player", "a/b?c")
	require.NoError(t, err)
	require.Equal(t, []string{"GET /prefix/v1/proxies/%2E%2E/saves/player/a%2Fb%3Fc "}, s.asked())
}

func TestCreateIsRepeatedUnderOneKey(t *testing.T) {
	c, s := play(t, drop, answer(502, "<html>"), answer(201, `{"id":"a"}`))
	for range 2 {
		proxy, err := c.CreateProxy(t.Context(), wire.NewProxy{Name: "n"})
		require.NoError(t, err)
		require.Equal(t, "a", proxy.ID)
	}
	require.Len(t, s.asked(), 4)
	require.Equal(t, []string{s.keys[0], s.keys[0]}, s.keys[1:3])
	require.NotEqual(t, s.keys[0], s.keys[3])
}

func TestFailures(t *testing.T) {
	for name, tc := range map[string]struct {
		answer http.HandlerFunc
		code   wire.Code
		text   string
		calls  int
	}{
		"a refusal":      {answer(404, `{"code":"not_found","detail":"no such proxy"}`), wire.NotFound, "no such proxy", 1},
		"an outage":      {answer(503, ""), wire.Unavailable, "503", 4},
		"a long limit":   {limited("60"), wire.RateLimited, "slow down", 1},
		"another server": {answer(404, "<html>"), wire.Internal, "manager's URL", 1},
		"a web page":     {answer(200, "<html>"), "", "check the URL", 1},
		"no answer":      {drop, "", "no answer from the manager", 4},
	} {
		t.Run(name, func(t *testing.T) {
			c, s := play(t, tc.answer)
			_, err := c.UpdateProxy(t.Context(), "p", wire.ProxyPatch{})
			require.ErrorContains(t, err, tc.text)
			require.Equal(t, tc.code, client.CodeOf(err))
			require.Len(t, s.asked(), tc.calls)
		})
	}
	for _, bad := range []string{"", "127.0.0.1:1", "ws://127.0.0.1:1", "http://u:p@127.0.0.1:1", "http://127.0.0.1:1?x"} {
		require.ErrorContains(t, client.New(bad, "").Healthy(t.Context()), "must have the form")
	}
}

func TestSeatOutlastsTrouble(t *testing.T) {
	c, _ := play(t, queued(2), queued(2), drop, limited("1"), queued(1), answer(200, `{"status":"ready","ticket":"t"}`))
	var seen []string
	began := time.Now()
	joined, err := c.Seat(t.Context(), "p", wire.Join{}, func(j wire.Joined) { seen = append(seen, fmt.Sprint(j.Reason, j.Position)) })
	require.NoError(t, err)
	require.Equal(t, "t", joined.Ticket)
	require.Equal(t, []string{"full2", "unavailable0", "rate_limited0", "full1"}, seen)
	require.Greater(t, time.Since(began), 1500*time.Millisecond, "it honours Retry-After")
}

func TestSeatEndsAtARefusal(t *testing.T) {
	c, _ := play(t, queued(1), answer(410, `{"code":"proxy_ended"}`))
	_, err := c.Seat(t.Context(), "p", wire.Join{}, nil)
	require.Equal(t, wire.ProxyEnded, client.CodeOf(err))
}

func TestSeatEndsIfNobodyEverAnswers(t *testing.T) {
	c, _ := play(t, drop)
	_, err := c.Seat(t.Context(), "p", wire.Join{}, nil)
	require.ErrorAs(t, err, new(*client.Unreachable))
}

func TestSeatGivesUpItsPlace(t *testing.T) {
	c, s := play(t, queued(1), answer(204, ""))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := c.Seat(ctx, "p", wire.Join{Zone: "z"}, func(wire.Joined) { cancel() })
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, []string{`POST /prefix/v1/proxies/p/join?wait=250ms {"zone":"z"}`, "DELETE /prefix/v1/proxies/p/join "}, s.asked())
}

func TestEventsRedial(t *testing.T) {
	stream := func(end websocket.StatusCode) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if conn, err := websocket.Accept(w, r, nil); err == nil {
				_ = conn.Write(r.Context(), websocket.MessageText, []byte(`{"type":"hello"}`))
				_ = conn.Write(r.Context(), websocket.MessageText, []byte(`{"type":"proxy"}`))
				_ = conn.Close(end, "")
			}
		}
	}
	c, _ := play(t, stream(websocket.StatusGoingAway), answer(503, ""), stream(wire.CloseUnauthenticated), answer(401, `{"code":"unauthenticated"}`))
	hear := func() (seen []string) {
		for event, err := range c.Events(t.Context()) {
			seen = append(seen, event.Type+string(client.CodeOf(err)))
		}
		return seen
	}
	require.Equal(t, []string{"hello", "proxy", "hello", "resync", "proxy", "unauthenticated"}, hear())
	require.Equal(t, []string{"unauthenticated"}, hear())
}

func TestQuickSeatGivesUpThePlaceThatItWasGiven(t *testing.T) {
	c, s := play(t, drop, answer(202, `{"status":"queued","reason":"full","proxy_id":"p"}`), answer(204, ""))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := c.QuickSeat(ctx, wire.QuickPlay{Profile: "arena"}, func(j wire.Joined) {
		if j.Reason == wire.ReasonFull {
			cancel()
		}
	})
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, []string{
		`POST /prefix/v1/quickplay?wait=250ms {"profile":"arena"}`,
		`POST /prefix/v1/quickplay?wait=2s {"profile":"arena"}`,
		"DELETE /prefix/v1/proxies/p/join ",
	}, s.asked())
}
