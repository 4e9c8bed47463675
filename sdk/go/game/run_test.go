package game_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/game/gametest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// runGame plays until each instance is over, and tells the port that each was given. Port 1 is taken.
func runGame(ctx context.Context) (ports chan int, exited chan error) {
	ports, exited = make(chan int, 8), make(chan error, 1)
	go func() {
		exited <- game.Run(ctx, func(ctx context.Context, i game.Instance) error {
			port, err := i.Port("game")
			if ports <- port; err != nil || port == 1 {
				return errors.Join(err, errors.New("the port is taken"))
			}
			s, err := game.Connect(ctx, i.Assignment, game.Options{})
			if errors.Is(err, game.ErrOver) { // it ended before Connect had returned
				return nil
			} else if err != nil {
				return err
			}
			defer s.Close()
			<-s.Over()
			return nil
		})
	}()
	return ports, exited
}

func sendAssign(l *gametest.Link, m *gametest.Manager, id string, port int) {
	l.Send(`{"type":"assign","WORLDTREE_URL":%q,"JWT_TOKEN":%q,"SESSION_ID":%q,"MAP":"crypt","ports":{"game":%d}}`, m.Assignment.URL, m.Assignment.Token, id, port)
}

func TestRunLastsUntilTheLastAssignedInstanceIsOver(t *testing.T) {
	m := gametest.New(t)
	for key, value := range m.Assignment.Values() {
		t.Setenv(key, value)
	}
	t.Setenv("PORT_GAME", "9000")
	ports, exited := runGame(t.Context())
	first := m.Greet()
	require.Equal(t, 9000, gametest.Await(t, ports))

	sendAssign(first, m, "second", 9001)
	sendAssign(first, m, "second", 9001)
	second := m.Greet()
	require.Equal(t, 9001, gametest.Await(t, ports))
	first.End()

	sendAssign(second, m, "second", 9001)
	sendAssign(second, m, "third", 1)
	third := m.Greet()
	require.Equal(t, 1, gametest.Await(t, ports))
	require.Contains(t, third.Expect("done").Field("reason"), "the port is taken")
	third.End()

	require.Empty(t, exited)
	second.End()
	require.ErrorContains(t, gametest.Await(t, exited), "the port is taken")
	require.Empty(t, ports, "a repeated assignment started an instance")
}

// fakeSidecar refuses its first look, and cuts its first watch. It tells of each POST but the repeats of health.
func fakeSidecar(t *testing.T, present map[string]string, allocated <-chan map[string]string) (posts chan string, healthy chan struct{}) {
	posts, healthy = make(chan string, 8), make(chan struct{}, 1)
	var looks, watches atomic.Int32
	server := func(annotations map[string]string) any {
		return map[string]any{"object_meta": map[string]any{"annotations": annotations, "generation": "1"}}
	}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch out := json.NewEncoder(w); {
		case r.URL.Path == "/gameserver" && looks.Add(1) == 1, r.Method == http.MethodPost && string(body) != "{}":
			w.WriteHeader(http.StatusBadRequest)
		case r.URL.Path == "/gameserver":
			_ = out.Encode(server(present))
		case r.URL.Path == "/health":
			select {
			case healthy <- struct{}{}:
			default:
			}
		case r.Method == http.MethodPost:
			posts <- r.URL.Path
		case r.URL.Path == "/watch/gameserver" && watches.Add(1) > 1:
			_ = out.Encode(map[string]any{"result": server(present)})
			w.(http.Flusher).Flush()
			select {
			case annotations := <-allocated:
				_ = out.Encode(map[string]any{"result": server(annotations)})
				w.(http.Flusher).Flush()
				<-r.Context().Done()
			case <-r.Context().Done():
			}
		}
	}))
	t.Cleanup(web.Close)
	t.Setenv(wire.KeyToken, "")
	t.Setenv("PORT_GAME", "")
	t.Setenv("AGONES_SDK_HTTP_PORT", web.URL[strings.LastIndex(web.URL, ":")+1:])
	return posts, healthy
}

func TestRunUnderAgones(t *testing.T) {
	t.Run("is allocated, plays and shuts down", func(t *testing.T) {
		m, allocated := gametest.New(t), make(chan map[string]string, 1)
		posts, healthy := fakeSidecar(t, map[string]string{"agones.dev/sdk-version": "1.60.0"}, allocated)
		ports, exited := runGame(t.Context())
		require.Equal(t, "/ready", gametest.Await(t, posts))
		gametest.Await(t, healthy)
		allocated <- m.Assignment.Values()
		link := m.Greet()
		require.Equal(t, 7777, gametest.Await(t, ports))
		gametest.Await(t, healthy)
		require.Empty(t, posts)
		link.End()
		require.NoError(t, gametest.Await(t, exited))
		require.Equal(t, "/shutdown", gametest.Await(t, posts))
	})
	t.Run("does not offer a claimed server again", func(t *testing.T) {
		m := gametest.New(t)
		posts, _ := fakeSidecar(t, m.Assignment.Values(), nil)
		_, exited := runGame(t.Context())
		m.Greet().End()
		require.NoError(t, gametest.Await(t, exited))
		require.Equal(t, "/shutdown", gametest.Await(t, posts))
	})
	t.Run("a spare stops cleanly", func(t *testing.T) {
		posts, _ := fakeSidecar(t, nil, nil)
		ctx, stop := context.WithCancel(t.Context())
		ports, exited := runGame(ctx)
		require.Equal(t, "/ready", gametest.Await(t, posts))
		stop()
		require.NoError(t, gametest.Await(t, exited))
		require.Empty(t, ports)
	})
}
