package game_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/game/gametest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func offerTo(t *testing.T, registry http.HandlerFunc) game.Offer {
	server := httptest.NewServer(registry)
	t.Cleanup(server.Close)
	return game.Offer{URL: server.URL, Token: "t", Address: "127.0.0.1:7777", KeepAlive: 5 * time.Millisecond, Logger: slog.New(slog.DiscardHandler)}
}

func TestAnOfferOutlastsOutagesAndExpiry(t *testing.T) {
	const register, keep = "/registry/servers/", "/registry/servers/127.0.0.1:7777/keepalive"
	script := []struct {
		path   string
		status int
		body   string
	}{
		{register, 503, `{"code":"unavailable"}`}, {register, 404, "no backend"},
		{register, 201, "{}"}, {keep, 204, ""}, {keep, 502, ""}, {keep, 404, "no backend"},
		{keep, 403, `{"code":"waf_blocked"}`}, {keep, 404, `{"code":"not_found"}`}, {keep, 401, `{"code":"unauthenticated","message":"sign in"}`},
		{keep, 404, problem(404, wire.NotFound)}, {register, 403, problem(403, "waf_blocked")}, {register, 201, "{}"},
		{keep, 404, `{"title":"Not Found","status":404,"code":"not_found","detail":"allocated","payload":{"WORLDTREE_URL":"http://SELF","JWT_TOKEN":"t","MAP":"Meadow"}}`},
		{"/v1/link", 410, problem(410, wire.InstanceOver)},
	}
	var calls atomic.Int64
	var served game.Instance
	offer := offerTo(t, func(w http.ResponseWriter, r *http.Request) {
		step := script[calls.Add(1)-1]
		if r.URL.Path != step.path {
			step.status, step.body = 422, problem(422, wire.Invalid)
		}
		w.WriteHeader(step.status)
		_, _ = io.WriteString(w, strings.ReplaceAll(step.body, "SELF", r.Host))
	})
	crash := errors.New("crash")
	require.ErrorIs(t, game.RunRegistered(t.Context(), offer, func(_ context.Context, i game.Instance) error {
		served = i
		return crash
	}), crash)
	require.Equal(t, "Meadow", served.Map)
	port, err := served.Port("game")
	require.NoError(t, err)
	require.Equal(t, 7777, port)
}

func TestACallbackAcceptsOneCallWithItsToken(t *testing.T) {
	callbacks, deregistered := make(chan wire.Callback, 1), make(chan struct{}, 1)
	offer := offerTo(t, func(_ http.ResponseWriter, r *http.Request) {
		var registration wire.Registration
		if r.Method == http.MethodDelete {
			deregistered <- struct{}{}
		} else if json.NewDecoder(r.Body).Decode(&registration) == nil && registration.Callback != nil {
			callbacks <- *registration.Callback
		}
	})
	offer.Callback = "127.0.0.1:0"
	payloads := make(chan string, 1)
	go func() { payload, _ := game.Register(t.Context(), offer); payloads <- string(payload) }()
	callback := gametest.Await(t, callbacks)
	call := func(token, body string) int {
		request, _ := http.NewRequest(http.MethodPost, "http://"+callback.URL, strings.NewReader(body))
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return 0
		}
		defer response.Body.Close()
		return response.StatusCode
	}
	require.Equal(t, http.StatusUnauthorized, call("another", `{"payload":{}}`))
	require.Equal(t, http.StatusUnprocessableEntity, call(callback.Token, "{"))

	var accepted atomic.Int64
	var calls sync.WaitGroup
	for range 8 {
		calls.Go(func() {
			if call(callback.Token, `{"payload":{"match":7}}`)/100 == 2 {
				accepted.Add(1)
			}
		})
	}
	calls.Wait()
	require.EqualValues(t, 1, accepted.Load())
	require.JSONEq(t, `{"match":7}`, gametest.Await(t, payloads))
	gametest.Await(t, deregistered)
}

func TestABadOfferIsNotSent(t *testing.T) {
	for want, spoil := range map[string]func(*game.Offer){
		"the address is":  func(o *game.Offer) { o.Address = "0.0.0.0:7777" },
		"the callback is": func(o *game.Offer) { o.Callback = "3999" },
		"the timeout is":  func(o *game.Offer) { o.Timeout = 60 },
		"keep-alives":     func(o *game.Offer) { o.KeepAlive = time.Hour },
	} {
		offer := offerTo(t, func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, problem(403, wire.Forbidden), http.StatusForbidden)
		})
		spoil(&offer)
		require.ErrorContains(t, game.RunRegistered(t.Context(), offer, func(context.Context, game.Instance) error { return nil }), want)
	}
}
