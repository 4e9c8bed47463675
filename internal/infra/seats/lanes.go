package seats

import (
	"context"
	"hash/maphash"
	"strings"
	"time"

	"github.com/worldtree/worldtree/internal/infra/redis"
)

const (
	timeout = 3 * time.Second
	// laneCount round trips may be under way, so that Redis and this replica work at once. A proxy keeps to one lane.
	laneCount = 2
	laneBatch = 256
	laneRoom  = 50_000
	// runSize is how many calls share one run of visitsScript, which blocks Redis for all of them.
	runSize = 64
)

var laneSeed = maphash.MakeSeed()

// call is one request to a script.
type call struct {
	script *script
	// subject is what the script's keys are named after: a proxy's id, unless the script has a key of its own.
	subject string
	args    []any
	// then is given the reply, and must not block.
	then   func(reply string, err error)
	queued time.Time
}

// run is one run of a script, whose reply has a line for each of its calls.
type run struct {
	redis.Call
	calls []*call
}

func (s *Seats) submit(c *call) {
	c.queued = time.Now()
	if s.unreachable.Load() {
		c.then("", unavailable(errUnreachable))
	} else if !s.lanes[maphash.String(laneSeed, c.subject)%laneCount].Add(c) {
		c.then("", unavailable(errBusy))
	}
}

// await makes a call, and decodes its reply into result.
func (s *Seats) await(ctx context.Context, c *call, result any) error {
	var reply string
	done := make(chan error, 1)
	c.then = func(text string, err error) {
		reply = text
		done <- err
	}
	s.submit(c)
	select {
	case err := <-done:
		if err != nil {
			return err
		}
		return decode(reply, result)
	case <-ctx.Done():
		return unavailable(ctx.Err())
	}
}

func (s *Seats) send(calls []*call) {
	ctx, cancel := context.WithDeadline(context.Background(), calls[len(calls)-1].queued.Add(timeout))
	defer cancel()
	runs := s.group(calls)
	scripts := make([]*redis.Call, len(runs))
	for n, r := range runs {
		scripts[n] = &r.Call
	}
	s.redis.Run(ctx, scripts)
	for _, r := range runs {
		err, lines := r.Err, strings.Split(r.Reply, "\n")
		if err != nil && !r.Faulty {
			err = unavailable(err)
		}
		var shared reply
		if len(lines) > len(r.calls) && decode(lines[len(r.calls)], &shared) == nil && shared.Due {
			s.due(r.calls[0].subject)
		}
		for n, c := range r.calls {
			c.then(lines[min(n, len(lines)-1)], err) // a failed run has one empty line
		}
	}
}

// group gives a proxy's calls of visitsScript one run, in their order, and every other call its own.
func (s *Seats) group(calls []*call) (runs []*run) {
	now, shared := s.clock.Now().UnixMilli(), map[string]*run{}
	for _, c := range calls {
		r := shared[c.subject]
		if c.script != visitsScript || r == nil || len(r.calls) == runSize {
			r = &run{Call: redis.Call{Script: c.script.Script, Keys: s.keys(c), Args: []any{s.Channel(), now}}}
			runs = append(runs, r)
		}
		if c.script == visitsScript {
			shared[c.subject] = r
		}
		r.Args, r.calls = append(r.Args, c.args...), append(r.calls, c)
	}
	return runs
}

// keys names the keys that a call may use. The braces put them in one slot of a cluster.
func (s *Seats) keys(c *call) []string {
	keys := make([]string, len(c.script.keys))
	for n, name := range c.script.keys {
		keys[n] = s.prefix + "{" + c.subject + "}:" + name
	}
	return keys
}
