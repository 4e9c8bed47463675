//go:build unix

// Package game has the game servers of a chaos run. They save all the time, record each call,
// and can be told to misbehave.
package game

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/worldtree/worldtree/chaos/record"
	"github.com/worldtree/worldtree/chaos/relay"
	sdk "github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// WorldKey names the world's save that all its shards write.
	WorldKey = "main"
	// LargeKey names a binary save that is too large for a connection's buffers.
	LargeKey  = "large"
	largeSize = 32 << 20
)

// room is one instance of a game on the Go SDK.
type room struct {
	*sdk.Server
	log     *record.Log
	network *relay.Relay
	orders
	market market
	// open ends, with the reason, when everybody must go.
	open  context.Context
	close context.CancelCauseFunc

	mu     sync.Mutex
	visits map[*sdk.Visit]bool
	calls  map[*record.Entry]bool
	// busy is shared by the visits, so that whoever takes it has waited for their last saves.
	busy sync.RWMutex
}

// orders is how a game has been told to stop, and whether it is stopping.
type orders struct{ deaf, delayed, draining atomic.Bool }

// shouldStop reports whether the game is to stop as it was asked to, once it is time.
func (o *orders) shouldStop() bool {
	o.draining.Store(true)
	if o.delayed.Load() {
		time.Sleep(drainDelay)
	}
	return !o.deaf.Load()
}

func (o *orders) apply(do string) {
	switch do {
	case Deafen:
		o.deaf.Store(true)
	case Delay:
		o.delayed.Store(true)
	}
}

func runLinked() error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	return sdk.Run(ctx, func(ctx context.Context, i sdk.Instance) error { return play(ctx, Linked, i) })
}

// play serves an instance until it is over, or ctx ends.
func play(ctx context.Context, kind Kind, i sdk.Instance) error {
	port, err := i.Port("game")
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return err
	}
	defer listener.Close()
	card := Card{Kind: kind, Instance: i.InstanceID, Address: listener.Addr().String()}
	published, err := card.publish()
	if err != nil {
		return err
	}
	defer published.Close()

	r := &room{visits: map[*sdk.Visit]bool{}, calls: map[*record.Entry]bool{}}
	r.market.bags = map[*sdk.Visit]Items{}
	r.open, r.close = context.WithCancelCause(context.Background())
	if r.log, err = card.openLog(); err != nil {
		return err
	}
	// A relay of the game's own lets one game be cut off.
	if r.network, err = relay.To(strings.TrimPrefix(i.URL, "http://")); err != nil {
		return err
	}
	defer r.network.Close()
	i.URL = "http://" + r.network.Addr().String()
	if r.Server, err = sdk.Connect(ctx, i.Assignment, sdk.Options{OnDrain: r.drain}); err != nil {
		return err
	}
	defer r.Close()
	go accept(listener, r.serve)
	r.Ready()
	r.awaitEnd(ctx)
	return nil
}

func accept(listener net.Listener, serve func(first Ask, in *json.Decoder, out *json.Encoder)) {
	for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
		go func() {
			defer conn.Close()
			var first Ask
			if in := json.NewDecoder(conn); in.Decode(&first) == nil {
				serve(first, in, json.NewEncoder(conn))
			}
		}()
	}
}

func (r *room) drain(s *sdk.Server, d wire.Drain) {
	if r.shouldStop() {
		r.close(fmt.Errorf("drain: %s", d.Reason))
		r.busy.Lock()
		defer r.busy.Unlock()
		_ = s.Done(context.Background(), "drained") // the deadline ends it otherwise
	}
}

func (r *room) awaitEnd(ctx context.Context) {
	why := "over"
	select {
	case <-ctx.Done():
		why = "SIGTERM"
	case <-r.Over():
	}
	for r.deaf.Load() {
		time.Sleep(time.Hour)
	}
	r.close(errors.New(why))
	time.Sleep(50 * time.Millisecond) // so that each player is sent their Bye
}

func (r *room) serve(first Ask, in *json.Decoder, out *json.Encoder) {
	r.apply(first.Do)
	switch first.Do {
	case Enter:
		r.servePlayer(first, in, out)
		return
	case CutOff, Restore:
		r.network.Held.Store(first.Do == CutOff)
	case Upload:
		go func() { // the asker looks for it
			content := bytes.NewReader(make([]byte, largeSize))
			_, _ = r.SaveBytes(noDeadline, wire.ScopeWorld, LargeKey, 0, content, largeSize)
		}()
	}
	_ = out.Encode(r.state()) // the asker notices
}

func (r *room) state() Answer {
	r.mu.Lock()
	defer r.mu.Unlock()
	a := Answer{Draining: r.draining.Load()}
	for v := range r.visits {
		a.Players = append(a.Players, v.Player)
	}
	slices.Sort(a.Players)
	a.Players = slices.Compact(a.Players)
	for call := range r.calls {
		if a.Unanswered.IsZero() || call.Call.Before(a.Unanswered) {
			a.Unanswered = call.Call
		}
	}
	return a
}

func (r *room) setPresent(v *sdk.Visit, inside bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if inside {
		r.visits[v] = true
	} else {
		delete(r.visits, v)
	}
}
