// Package signin_test tries outside sign-in on a replica. In package auth, it would have the whole manager compiled again.
package signin_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestMain(m *testing.M) { stores.Main(m) }

func TestOutsidersPlayWatchAndAdminister(t *testing.T) {
	const nakamaKey = "hunter2 is the key of this nakama"
	t.Setenv("NAKAMA_KEY", nakamaKey)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	var up atomic.Bool
	keys := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if up.Load() {
			_ = json.NewEncoder(w).Encode(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: &key.PublicKey}}})
		}
	}))
	t.Cleanup(keys.Close)
	file, err := config.Parse("c.yaml", []byte(`
providers: [{name: here, kind: process}]
auth:
  issuers:
    - {name: nakama, algorithm: HS256, secret_env: NAKAMA_KEY, subject_claim: uid}
    - {name: studio, algorithm: ES256, jwks_url: "`+keys.URL+`/?hunter2", issuer: studio, audience: game, admin_when: {groups: ops}}`))
	require.NoError(t, err)
	w := worldtest.New(t, `
builds: [{name: game, command: [game], ports: {game: 7777/tcp}}]
profiles: [{name: plain, build: game, zones: [{name: main, map: Meadow, max_players: 9}]}]
proxies: [{code: home, name: Home, profile: plain}]`, worldtest.Auto(), worldtest.Config(func(c *config.Config) { c.Auth = file.Auth }))

	sign := func(method jwt.SigningMethod, key any, claims jwt.MapClaims) string {
		claims["exp"] = time.Now().Add(time.Hour).Unix()
		token, err := jwt.NewWithClaims(method, claims).SignedString(key)
		require.NoError(t, err)
		return token
	}
	nakama := sign(jwt.SigningMethodHS256, []byte(nakamaKey), jwt.MapClaims{"uid": "7", "role": "admin"})
	player := sign(jwt.SigningMethodES256, key, jwt.MapClaims{"iss": "studio", "aud": "game", "sub": "7"})
	admin := sign(jwt.SigningMethodES256, key, jwt.MapClaims{"iss": "studio", "aud": "game", "sub": "ada", "groups": []string{"ops"}})

	socket, _, err := websocket.Dial(t.Context(), w.URL+"/v1/events", nil)
	require.NoError(t, err)
	defer socket.CloseNow()
	answer := func() (e wire.Event) {
		for e.Type != wire.EventHello && e.Type != wire.EventError {
			e = wire.Event{}
			require.NoError(t, wsjson.Read(t.Context(), socket, &e))
		}
		return e
	}
	watchAs := func(token string) wire.Event {
		require.NoError(t, wsjson.Write(t.Context(), socket, map[string]string{"type": "auth", "token": token}))
		return answer()
	}
	answer()

	// The replica has started while the studio's keys are away.
	refused := w.Do("GET", "/v1/me", admin, nil)
	require.Equal(t, http.StatusServiceUnavailable, refused.Status)
	require.NotEmpty(t, refused.Header.Get("Retry-After"))
	require.Equal(t, wire.Unavailable, watchAs(admin).Code)
	require.Equal(t, wire.Event{Type: wire.EventHello, Player: "nakama:7", Role: "player"}, watchAs(nakama))
	require.Contains(t, w.Log(), "cannot read an issuer's keys")

	up.Store(true)
	w.Advance(6 * time.Second)
	w.Eventually("the keys to be read", func() bool { return w.Do("GET", "/v1/me", admin, nil).Status == http.StatusOK })
	require.Equal(t, wire.Event{Type: wire.EventHello, Player: "studio:ada", Role: "admin"}, watchAs(admin))
	require.Equal(t, http.StatusOK, w.Do("GET", "/v1/overview", admin, nil).Status)
	for id, token := range map[string]string{"nakama:7": nakama, "studio:7": player} {
		require.Equal(t, http.StatusForbidden, w.Do("GET", "/v1/overview", token, nil).Status)
		seat, err := w.Client(token).Seat(t.Context(), "home", wire.Join{}, nil)
		require.NoError(t, err)
		w.Game(seat.InstanceID).Admit(seat.Ticket)
		require.Equal(t, 1, w.Count("SELECT count(*) FROM visits WHERE player = $1", id))
	}
	w.AwaitPlayers("home", 2)
	require.NotContains(t, w.Log(), "hunter2")
}
