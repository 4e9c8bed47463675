package game_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/game/gametest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestADialWaitsForRetryAfter(t *testing.T) {
	for name, header := range map[string]func() string{
		"seconds": func() string { return "1" },
		"date":    func() string { return time.Now().Add(2 * time.Second).UTC().Format(http.TimeFormat) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dials := make(chan time.Time, 2)
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				if dials <- time.Now(); len(dials) == 2 {
					w.WriteHeader(http.StatusGone)
					_, _ = io.WriteString(w, problem(http.StatusGone, wire.InstanceOver))
					return
				}
				w.Header().Set("Retry-After", header())
				w.WriteHeader(http.StatusServiceUnavailable)
			}))
			defer server.Close()
			_, err := game.Connect(t.Context(), wire.Assignment{URL: server.URL, Token: "token"}, game.Options{Logger: quiet})
			require.ErrorIs(t, err, game.ErrOver)
			first := <-dials
			require.GreaterOrEqual(t, (<-dials).Sub(first), time.Second)
		})
	}
}

// problem is a refusal as every release of the manager writes it.
func problem(status int, code wire.Code) string {
	return fmt.Sprintf(`{"title":%q,"status":%d,"code":%q,"detail":"refused by the test"}`, http.StatusText(status), status, code)
}

func TestAProxysRefusalEndsNoGame(t *testing.T) {
	for _, refusal := range []struct {
		status int
		body   string
	}{
		{410, ""}, {410, "<html>gone</html>"}, {410, problem(410, "route_retired")},
		{401, ""}, {401, `{"code":"unauthenticated","message":"sign in"}`}, {403, problem(403, wire.Forbidden)},
	} {
		m := gametest.New(t)
		var dials atomic.Int32
		proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if dials.Add(1) > 1 {
				m.ServeHTTP(w, r)
				return
			}
			w.WriteHeader(refusal.status)
			_, _ = io.WriteString(w, refusal.body)
		}))
		t.Cleanup(proxy.Close)
		m.Status.Store(http.StatusGone)
		_, err := game.Connect(t.Context(), wire.Assignment{URL: proxy.URL + "/prefix/", Token: "token"}, game.Options{Logger: quiet})
		require.ErrorIs(t, err, game.ErrOver, refusal)
		require.EqualValues(t, 2, dials.Load(), "only the manager's own answer ends it, not %v", refusal)
	}
}

func TestAProxysRefusalEndsNoTransfer(t *testing.T) {
	m := gametest.New(t)
	refusals := make(chan int, 4)
	for _, status := range []int{401, 403, 404, 410} {
		refusals <- status
	}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			m.ServeHTTP(w, r)
			return
		}
		select {
		case status := <-refusals:
			http.Error(w, `{"code":"not_found"}`, status)
		default:
			http.Error(w, problem(http.StatusConflict, wire.Conflict), http.StatusConflict)
		}
	}))
	t.Cleanup(proxy.Close)
	called := make(chan error, 1)
	go func() {
		s, err := game.Connect(t.Context(), wire.Assignment{URL: proxy.URL + "/prefix/", Token: "token"}, game.Options{Logger: quiet})
		if err == nil {
			defer s.Close()
			err = s.Call(t.Context(), http.MethodPut, "folder/snapshot", []byte("last"), nil)
		}
		called <- err
	}()
	m.Greet()
	require.ErrorIs(t, gametest.Await(t, called), game.ErrConflict, "only the manager's own refusal is final")
}

func TestASaveIsRepeatedPastADrainsSeconds(t *testing.T) {
	m := gametest.New(t)
	saved := make(chan error, 1)
	go func() {
		_, _ = game.Connect(t.Context(), m.Assignment, game.Options{Logger: quiet, OnDrain: func(s *game.Server, _ wire.Drain) {
			defer s.Close()
			_, err := s.Save(t.Context(), wire.ScopeWorld, "main", 0, "last")
			saved <- err
		}})
	}()
	link := m.Greet()
	link.Send(`{"type":"drain","reason":"idle","seconds":1}`)
	for began := time.Now(); time.Since(began) < 1100*time.Millisecond; {
		link.Refuse(link.Expect("save"), wire.Unavailable)
	}
	link.Reply(link.Expect("save"), "saved", `"revision":1`)
	require.NoError(t, gametest.Await(t, saved))
}
