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

	"github.com/worldtree/worldtree/internal/infra/batch"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/infra/redis"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

//go:embed lua/*.lua
var sources embed.FS

func source(name string) string {
	text, err := sources.ReadFile("lua/" + name + ".lua")
	if err != nil {
		panic(err)
	}
	return string(text)
}

// proxyScript is a script that uses a proxy's keys.
func proxyScript(body string) *redis.Script { return redis.NewScript(source("keys") + body) }

// readArg begins a script that takes one argument, in JSON.
const readArg = "local arg = cjson.decode(ARGV[3])\n"

// withLibrary joins a script to the library that all share.
func withLibrary(name string) string {
	return source("records") + source("seating") + source("queue") + source(name)
}

// Seats runs the scripts. Concurrent calls share a round trip.
type Seats struct {
	redis   redis.Client
	prefix  string
	channel string
	clock   *clock.Clock
	due     func(proxyID string)
	lanes   [laneCount]batch.Queue[*call]
	away    atomic.Bool
	scripts map[string]*redis.Script
}

// New returns the seats of an installation. It calls due, which must not block,
// when a script has changed something that the planner should see.
func New(client redis.Client, installation string, clk *clock.Clock, due func(proxyID string)) *Seats {
	s := &Seats{redis: client, prefix: "wt:" + installation[:8] + ":", clock: clk, due: due, scripts: map[string]*redis.Script{}}
	s.channel = s.prefix + "hints"
	for n := range s.lanes {
		s.lanes[n] = batch.Queue[*call]{Flush: s.send, Size: laneBatch, Room: laneRoom, Yield: true}
	}
	for name := range strings.FieldsSeq("join status cancel revise renew pause withdraw explain observe queues bar") {
		s.scripts[name] = proxyScript(readArg + withLibrary(name))
	}
	return s
}

// Channel is the installation's channel for hints.
func (s *Seats) Channel() string { return s.channel }

// Probe checks that Redis answers. After a failure, calls fail at once until a probe succeeds.
func (s *Seats) Probe(ctx context.Context) error {
	err := s.redis.Ping(ctx)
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

// cursor is how far a script has got through each of the sets that it reports.
type cursor map[string]string

// reply is what any script may return.
type reply struct {
	Observation
	Answer  Answer            `json:"answer"`
	Answers map[string]Answer `json:"answers"`
	Lines   []wire.Queue      `json:"lines"`
	Proxy   string            `json:"proxy"`
	Busy    bool              `json:"busy"`
	Due     bool              `json:"due"`
	// More says that the script stopped short of its end, so as not to block Redis, and must be run again.
	// One that reports in parts is then given After, and the zones in Describe.
	More     bool     `json:"more"`
	After    cursor   `json:"after"`
	Describe []string `json:"describe"`
}

// run runs one of a proxy's scripts once.
func (s *Seats) run(ctx context.Context, name, proxyID string, arg any) (reply, error) {
	r, err := s.runCall(ctx, &call{proxyID: proxyID, script: s.scripts[name], ofProxy: true}, arg)
	if err != nil {
		return r, fmt.Errorf("script %s: %w", name, err)
	}
	return r, nil
}

// runToEnd repeats a script until it has nothing more to do. Other calls get their turn in between.
func (s *Seats) runToEnd(ctx context.Context, name, proxyID string, arg any) (reply, error) {
	for {
		if r, err := s.run(ctx, name, proxyID, arg); err != nil || !r.More {
			return r, err
		}
	}
}

func (s *Seats) runCall(ctx context.Context, c *call, arg any) (_ reply, err error) {
	if c.arg, err = json.Marshal(arg); err != nil {
		return reply{}, err
	}
	line, err := s.await(ctx, c)
	if err != nil {
		return reply{}, err
	}
	return s.read(c.proxyID, line)
}

func (s *Seats) read(proxyID, line string) (r reply, err error) {
	if err := json.Unmarshal([]byte(line), &r); err != nil {
		return r, fmt.Errorf("read the reply of a script: %w", err)
	}
	if r.Due {
		s.due(proxyID)
	}
	return r, nil
}
