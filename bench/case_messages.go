package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/redis/go-redis/v9"

	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// pubSubCommand makes this program serve bare pub/sub.
	pubSubCommand = "pub-sub"
	subscribers   = 100
	hundredShards = `
profiles: [{name: wide, build: game, zones: [{name: main, max_players: 4, min_shards: 101}]}]`
)

var chatLine = []byte(`{"type":"publish","scope":"world","topic":"chat","data":"` + strings.Repeat("x", 100) + `"}`)

// messageFanOut times a message from its sending until the last of 100 shards has read it.
//
// The sender is linked to one replica and the subscribers to another, so the message crosses Redis. The baseline is two
// processes in their places that only pass the frame from a WebSocket to Redis, and from Redis to 100 WebSockets. The
// same clients use both. There are 500 messages, 5 ms apart, which is the limit of one sender. PostgreSQL's round
// trips are counted by a relay over 2,000 more, less those of an idle window of the same length. The idle work comes in
// bursts, so a shorter window would measure those.
func messageFanOut(ctx context.Context, r *rig) ([]result, error) {
	direct, err := r.newStores(ctx)
	if err != nil {
		return nil, err
	}
	postgres, err := r.relay(direct.database)
	if err != nil {
		return nil, err
	}
	ours, err := r.linkAudience(ctx, stores{postgres.url, direct.redis})
	if err != nil {
		return nil, err
	}
	bare, err := r.bareAudience(ctx)
	if err != nil {
		return nil, err
	}
	measured, baseline, err := alternate(r.rounds(500, 200), ours.probe(ctx), bare.probe(ctx))
	rounds, began, before := r.rounds(2000, 1000), time.Now(), postgres.trips.Load()
	for n := 0; n < rounds && err == nil; n++ {
		_, err = ours.probe(ctx)()
	}
	between := postgres.trips.Load()
	err = errors.Join(err, clock.Sleep(ctx, time.Since(began)))
	busy, idle := float64(between-before)/float64(rounds), float64(postgres.trips.Load()-between)/float64(rounds)
	return []result{{
		name: "a message to 100 shards", format: "%.2f ms", measured: measured, baseline: baseline,
		against: "bare pub/sub", target: "p50 <= 2 x baseline", met: measured.p50() <= 2*baseline.p50(),
	}, {
		name: "its PostgreSQL round trips", format: "%.3f", measured: samples{busy - idle}, baseline: samples{idle},
		against: "idle, subtracted", net: true, target: "0 ± 0.05", met: math.Abs(busy-idle) <= 0.05,
	}}, err
}

// audience is a sender's WebSocket, and those that hear it.
type audience struct {
	sender *websocket.Conn
	heard  chan struct{}
}

// dial opens a WebSocket, sends some requests and reads their answers. Each later message is counted as heard.
func (a *audience) dial(ctx context.Context, url, token string, requests ...string) (*websocket.Conn, error) {
	options := &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + token}}}
	conn, _, err := websocket.Dial(ctx, url+"/v1/link", options)
	for n := 0; err == nil && n < len(requests); n++ {
		if err = conn.Write(ctx, websocket.MessageText, []byte(requests[n])); err == nil {
			_, _, err = conn.Read(ctx)
		}
	}
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.CloseNow() })
	go func() {
		for _, _, err := conn.Read(context.Background()); err == nil; _, _, err = conn.Read(context.Background()) {
			a.heard <- struct{}{}
		}
	}()
	return conn, nil
}

func (a *audience) probe(ctx context.Context) probe {
	fanOut := timeOf(func() error {
		err, late := a.sender.Write(ctx, websocket.MessageText, chatLine), time.After(10*time.Second)
		for n := 0; n < subscribers && err == nil; n++ {
			select {
			case <-a.heard:
			case <-late:
				err = fmt.Errorf("only %d subscribers heard a message", n)
			}
		}
		return err
	})
	return func() (float64, error) {
		time.Sleep(5 * time.Millisecond)
		return fanOut()
	}
}

// linkAudience starts two replicas, and links a world's shards to them. They never get ready, and send no heartbeats.
func (r *rig) linkAudience(ctx context.Context, s stores) (*audience, error) {
	first, err := r.arenaOn(ctx, s, hundredShards)
	if err != nil {
		return nil, err
	}
	second, err := r.serveAt(ctx, s, site{settings: arenaSettings, worlds: arenaBuild, throwaway: true})
	if err != nil {
		return nil, err
	}
	tokens := make(chan string, subscribers+1)
	first.play = func(_ context.Context, a wire.Assignment) error { tokens <- a.Token; return nil }
	if err := first.register(ctx, subscribers+1); err != nil {
		return nil, err
	}
	if _, err := first.admin.CreateProxy(ctx, wire.NewProxy{Name: "Wide", Profile: "wide", AlwaysOn: true}); err != nil {
		return nil, err
	}
	a := &audience{heard: make(chan struct{}, subscribers)}
	const hello, subscribe = `{"type":"hello"}`, `{"type":"subscribe","scope":"world","topic":"chat"}`
	for n := 0; n <= subscribers && err == nil; n++ {
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case token := <-tokens:
			if n < subscribers {
				_, err = a.dial(ctx, first.url, token, hello, subscribe)
			} else {
				a.sender, err = a.dial(ctx, second.url, token, hello)
			}
		}
	}
	return a, errors.Join(err, clock.Sleep(ctx, 3*time.Second)) // the passes that started them are over by then
}

func (r *rig) bareAudience(ctx context.Context) (*audience, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	var urls [2]string
	for n := range urls {
		free, err := freeAddress()
		if err != nil {
			return nil, err
		}
		urls[n] = "http://" + free.String()
		env := []string{"FLOOR_REDIS_URL=" + r.redis.URL(), "FLOOR_LISTEN=" + free.String()}
		server, err := r.spawnProgram(env, self, pubSubCommand)
		if err != nil {
			return nil, err
		}
		if err := server.Await(ctx, accepts(free.String())); err != nil {
			return nil, err
		}
	}
	a := &audience{heard: make(chan struct{}, subscribers)}
	for range subscribers {
		if _, err := a.dial(ctx, urls[0], "", "subscribe"); err != nil {
			return nil, err
		}
	}
	a.sender, err = a.dial(ctx, urls[1], "")
	return a, err
}

// servePubSub publishes each frame, but "subscribe", whose WebSocket then gets all that is published.
func servePubSub() error {
	options, err := redis.ParseURL(os.Getenv("FLOOR_REDIS_URL"))
	if err != nil {
		return err
	}
	ctx, store := context.Background(), redis.NewClient(options)
	var listeners sync.Map
	subscription := store.Subscribe(ctx, "bare")
	go func() {
		for m, err := subscription.ReceiveMessage(ctx); err == nil; m, err = subscription.ReceiveMessage(ctx) {
			for conn := range listeners.Range {
				_ = conn.(*websocket.Conn).Write(ctx, websocket.MessageText, []byte(m.Payload)) // the bench notices
			}
		}
	}()
	serve := func(w http.ResponseWriter, req *http.Request) {
		conn, err := websocket.Accept(w, req, nil)
		for err == nil {
			var frame []byte
			if _, frame, err = conn.Read(ctx); string(frame) == "subscribe" {
				listeners.Store(conn, true)
				err = conn.Write(ctx, websocket.MessageText, frame)
			} else if err == nil {
				err = store.Publish(ctx, "bare", frame).Err()
			}
		}
	}
	server := &http.Server{Addr: os.Getenv("FLOOR_LISTEN"), Handler: http.HandlerFunc(serve), ReadHeaderTimeout: time.Minute}
	return server.ListenAndServe()
}
