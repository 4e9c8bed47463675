package worldtest

import (
	"context"
	"io"
	"maps"
	"net/http"
	"slices"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/redis"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Hold runs sql in a transaction that lasts until release is called.
func (w *World) Hold(sql string, args ...any) (release func()) {
	tx, err := w.DB.Begin(w.t.Context())
	require.NoError(w.t, err)
	release = func() { _ = tx.Rollback(context.Background()) }
	w.t.Cleanup(release)
	_, err = tx.Exec(w.t.Context(), sql, args...)
	require.NoError(w.t, err)
	return release
}

var deleteKey = redis.NewScript(`return tostring(redis.call('DEL', KEYS[1]))`)

// LoseKeys deletes those of a proxy's Redis keys that choose returns.
func (w *World) LoseKeys(proxy string, choose func(keys []string) []string) {
	conn, err := redis.Connect(w.RedisURL)
	require.NoError(w.t, err)
	defer conn.Close()
	prefix := "wt:" + w.Server.Backend.Installation.ID[:8] + ":{" + w.Proxy(proxy).ID + "}:"
	keys := slices.Sorted(maps.Keys(stores.Lifetimes(w.t, w.RedisURL, prefix)))
	require.NotEmpty(w.t, keys)
	for _, key := range choose(keys) {
		call := &redis.Call{Script: deleteKey, Keys: []string{key}}
		conn.Run(context.Background(), []*redis.Call{call})
		require.NoError(w.t, call.Err)
	}
}

// RequireShed requires an answer to be a refusal for load, with a status and a time to retry.
func RequireShed(t *testing.T, r Response, status int) {
	t.Helper()
	require.Equal(t, status, r.Status, string(r.Body))
	require.Equal(t, map[int]wire.Code{429: wire.RateLimited, 503: wire.Unavailable}[status], r.Problem().Code)
	require.Contains(t, []string{"1", "2", "3"}, r.Header.Get("Retry-After"))
}

// TrySocket returns a socket, or the refusal of its handshake.
func TrySocket(t *testing.T, url, token string) (*websocket.Conn, Response) {
	t.Helper()
	header := http.Header{}
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	conn, response, err := websocket.Dial(t.Context(), url, &websocket.DialOptions{HTTPHeader: header})
	require.NotNil(t, response, err)
	answer := Response{Status: response.StatusCode, Header: response.Header}
	if err != nil {
		answer.Body, _ = io.ReadAll(response.Body)
		return nil, answer
	}
	t.Cleanup(func() { _ = conn.CloseNow() })
	return conn, answer
}
