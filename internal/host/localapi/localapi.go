// Package localapi lets a wrapped game use its link through plain HTTP calls on loopback. docs/local-api.md describes it.
package localapi

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

var errOver = world.Refuse(wire.InstanceOver, "this instance is over; the game should exit")

// API serves one run of a game.
type API struct {
	// URL is for the game alone. Secret is the part of it that cannot be guessed.
	URL, Secret string

	web              *http.Server
	inbox            inbox
	commits          singleflight.Group
	calls, forwarded activity

	// server is set before linked is closed.
	server *game.Server
	linked chan struct{}
	// life ends when the game has said done, or the instance is over.
	life context.Context
	end  context.CancelFunc

	called, ready signal
	readiness     atomic.Pointer[wire.Readiness]
	done          atomic.Pointer[wire.Done]
	drain         atomic.Pointer[wire.Drain]
}

// signal is a channel that may be closed more than once.
type signal struct {
	c    chan struct{}
	once sync.Once
}

func (s *signal) set() { s.once.Do(func() { close(s.c) }) }

// Listen serves the API until Close.
func Listen() (*API, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	a := &API{Secret: rand.Text(), linked: make(chan struct{})}
	a.URL = "http://" + listener.Addr().String() + "/" + a.Secret
	a.called.c, a.ready.c = make(chan struct{}), make(chan struct{})
	a.inbox.arrived = make(chan struct{})
	a.life, a.end = context.WithCancel(context.Background())
	a.web = &http.Server{Handler: a.guard(a.routes()), ReadHeaderTimeout: time.Minute}
	go a.web.Serve(listener) //nolint:errcheck // it ends with Close
	return a, nil
}

// Close ends every call.
func (a *API) Close() {
	a.End()
	_ = a.web.Close()
}

// Attach gives the game its instance. Calls that came sooner have waited for it.
func (a *API) Attach(server *game.Server) {
	a.server = server
	a.inbox.open(server.Start())
	close(a.linked)
}

// Called is closed by the game's first call.
func (a *API) Called() <-chan struct{} { return a.called.c }

// Ready is closed when the game has said ready.
func (a *API) Ready() <-chan struct{} { return a.ready.c }

// Readiness is what the game said with ready.
func (a *API) Readiness() wire.Readiness { return *a.readiness.Load() }

// Ended is closed when the game has said done, or End has been called.
func (a *API) Ended() <-chan struct{} { return a.life.Done() }

// Done is what the game said with done, or nil.
func (a *API) Done() *wire.Done { return a.done.Load() }

// Silence is how long the game has had no call under way.
func (a *API) Silence() time.Duration { return a.calls.silence() }

// Busy reports whether the game has lately been waiting for the manager.
func (a *API) Busy(lately time.Duration) bool { return a.forwarded.silence() < lately }

// Drain tells the game to save and say done.
func (a *API) Drain(reason string, within time.Duration) {
	drain := &wire.Drain{Header: wire.Header{Type: "drain"}, Reason: reason, Seconds: int(within.Round(time.Second).Seconds())}
	a.drain.Store(drain)
	a.inbox.tell(drain)
}

// End tells the game to exit, and refuses its calls from now on.
func (a *API) End() {
	a.inbox.tell(wire.Header{Type: "over"})
	a.end()
}

// Options adds what passes the manager's messages on to the game.
func (a *API) Options(o game.Options) game.Options {
	o.OnNotice = func(kind string, frame []byte) {
		switch kind {
		case "heartbeat", "error", "subscribed", "assign", "drain", "settings": // the wrapper's own business
		default:
			a.inbox.add(kind, frame)
		}
	}
	o.OnRedial = func(*game.Server) { a.inbox.tell(resync) }
	also := o.OnSettings
	o.OnSettings = func(settings wire.Settings) {
		a.inbox.tell(wire.SettingsChanged{Header: wire.Header{Type: "settings"}, Settings: settings})
		also(settings)
	}
	return o
}

// link waits until the game has an instance, and returns a context that also ends with it.
func (a *API) link(ctx context.Context) (context.Context, context.CancelFunc, error) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(a.life, cancel)
	select {
	case <-a.linked:
	case <-ctx.Done():
	}
	return ctx, func() { stop(); cancel() }, cmp.Or(a.life.Err(), ctx.Err())
}

// refusal puts the SDK's errors into the game's terms.
func (a *API) refusal(err error) *world.Refusal {
	if refused, ok := errors.AsType[*game.Error](err); ok {
		return &world.Refusal{Code: refused.Code, Detail: refused.Detail, Field: refused.Field}
	} else if own, ok := errors.AsType[*world.Refusal](err); ok {
		return own
	} else if errors.Is(err, game.ErrOver) || a.life.Err() != nil {
		return errOver
	}
	return world.Refuse(wire.Internal, "the wrapper failed: %v", err)
}
