// Package seats is Redis: held seats, tickets and queues, each change one script.
// It makes offers, which only an admission makes true, and may be emptied at any moment.
package seats

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/worldtree/worldtree/internal/batch"
	"github.com/worldtree/worldtree/internal/clock"
	"github.com/worldtree/worldtree/internal/world"
)

const timeout = 3 * time.Second

//go:embed lua/*.lua
var sources embed.FS

type script struct {
	*redis.Script
	source string
}

// load joins a script to the library that all share.
func load(name string) script {
	var text strings.Builder
	for _, file := range []string{"records", "seating", "queue", name} {
		part, err := sources.ReadFile("lua/" + file + ".lua")
		if err != nil {
			panic(err)
		}
		text.Write(part)
	}
	return script{redis.NewScript(text.String()), text.String()}
}

// Seats runs the scripts. Concurrent calls share a round trip.
type Seats struct {
	redis   redis.UniversalClient
	prefix  string
	clock   *clock.Clock
	due     func(proxyID string)
	calls   batch.Queue[*call]
	away    atomic.Bool
	scripts map[string]script
}

// New returns the seats of an installation. It calls due, which must not block,
// when a script has changed something that the planner should see.
func New(client redis.UniversalClient, installation string, clk *clock.Clock, due func(proxyID string)) *Seats {
	s := &Seats{redis: client, prefix: "wt:" + installation[:8] + ":", clock: clk, due: due, scripts: map[string]script{}}
	s.calls = batch.Queue[*call]{Flush: s.send, Size: 128, Room: 50_000}
	for name := range strings.FieldsSeq("join status cancel revise redeem enter exit renew pause withdraw explain observe") {
		s.scripts[name] = load(name)
	}
	return s
}

// Channel is the installation's channel for hints.
func (s *Seats) Channel() string { return s.prefix + "hints" }

// Probe checks that Redis answers. After a failure, calls fail at once until a probe succeeds.
func (s *Seats) Probe(ctx context.Context) error {
	err := s.redis.Ping(ctx).Err()
	if s.away.Store(err != nil); err != nil {
		return unavailable(err)
	}
	return nil
}

var (
	errAway = errors.New("the last probe failed")
	errBusy = errors.New("too many calls are waiting")
)

func unavailable(cause error) error { return world.Unavailable("Redis", cause) }

type call struct {
	script script
	key    string
	arg    []byte
	queued time.Time
	reply  *redis.Cmd
	done   chan struct{}
}

// reply is what any script may return.
type reply struct {
	Observation
	Answer  Answer            `json:"answer"`
	Answers map[string]Answer `json:"answers"`
	Hold    *Hold             `json:"hold"`
	Busy    bool              `json:"busy"`
	Due     bool              `json:"due"`
}

func (s *Seats) run(ctx context.Context, name, proxyID string, arg any) (reply, error) {
	var r reply
	text, err := json.Marshal(arg)
	if err != nil {
		return r, err
	}
	if s.away.Load() {
		return r, unavailable(errAway)
	}
	c := &call{script: s.scripts[name], key: s.prefix + "{" + proxyID + "}:", arg: text, queued: time.Now(), done: make(chan struct{})}
	if !s.calls.Add(c) {
		return r, unavailable(errBusy)
	}
	select {
	case <-c.done:
	case <-ctx.Done():
		return r, unavailable(ctx.Err())
	}
	answer, err := c.reply.Text()
	if err != nil {
		return r, classify(name, err)
	}
	if err := json.Unmarshal([]byte(answer), &r); err != nil {
		return r, fmt.Errorf("read the reply of script %s: %w", name, err)
	}
	if r.Due {
		s.due(proxyID)
	}
	return r, nil
}

// classify tells a fault in a script, which is ours, from a Redis that cannot serve just now.
func classify(name string, err error) error {
	if _, refused := errors.AsType[redis.Error](err); refused && (redis.HasErrorPrefix(err, "WRONGTYPE") || strings.HasPrefix(err.Error(), "ERR ") && strings.Contains(err.Error(), "script")) {
		return fmt.Errorf("script %s: %w", name, err)
	}
	return unavailable(err)
}

func (s *Seats) send(calls []*call) {
	ctx, cancel := context.WithDeadline(context.Background(), calls[len(calls)-1].queued.Add(timeout))
	defer cancel()
	now, channel := s.clock.Now().UnixMilli(), s.Channel()
	pipe := s.redis.Pipeline()
	for _, c := range calls {
		c.reply = pipe.EvalSha(ctx, c.script.Hash(), []string{c.key}, channel, now, c.arg)
	}
	_, _ = pipe.Exec(ctx) // each reply has its own error

	// Scripts vanish on a restart or failover, and in a pipeline nothing reloads them.
	for _, c := range calls {
		if redis.HasErrorPrefix(c.reply.Err(), "NOSCRIPT") {
			c.reply = pipe.Eval(ctx, c.script.source, []string{c.key}, channel, now, c.arg)
		}
	}
	_, _ = pipe.Exec(ctx)
	for _, c := range calls {
		close(c.done)
	}
}
