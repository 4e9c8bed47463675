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
	// laneCount round trips may be under way, so that Redis and this replica need not take turns. A proxy keeps to one lane.
	laneCount = 2
	laneBatch = 256
	laneRoom  = 50_000
	// runSize is how many arrivals or passages share one run of a script, which blocks Redis for all of them.
	runSize = 64
)

var laneSeed = maphash.MakeSeed()

// call is one request to a proxy's scripts.
type call struct {
	proxyID string
	queued  time.Time
	// It has a script of its own with an argument, or else it shares one with other arrivals or with other passages.
	script  *redis.Script
	arg     []byte
	arrival *Request
	passage []any
	// ofProxy says that its own script uses a proxy's keys. Any other uses the one key that proxyID names.
	ofProxy bool

	// It ends with then, which must not block, or else by closing done.
	then func(line string, err error)
	done chan struct{}
	line string
	err  error
}

func (c *call) finish(line string, err error) {
	if c.then != nil {
		c.then(line, err)
		return
	}
	c.line, c.err = line, err
	close(c.done)
}

// run is one run of a script, whose reply has a line for each of its calls.
type run struct {
	redis.Call
	calls []*call
}

func (s *Seats) submit(c *call) {
	c.queued = time.Now()
	if s.away.Load() {
		c.finish("", unavailable(errAway))
	} else if !s.lanes[maphash.String(laneSeed, c.proxyID)%laneCount].Add(c) {
		c.finish("", unavailable(errBusy))
	}
}

func (s *Seats) await(ctx context.Context, c *call) (line string, err error) {
	c.done = make(chan struct{})
	s.submit(c)
	select {
	case <-c.done:
		return c.line, c.err
	case <-ctx.Done():
		return "", unavailable(ctx.Err())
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
		err, rest := r.Err, r.Reply
		if err != nil && !r.Faulty {
			err = unavailable(err)
		}
		for _, c := range r.calls {
			var line string
			line, rest, _ = strings.Cut(rest, "\n")
			c.finish(line, err)
		}
		if rest != "" { // passages end with a line that is for them all
			_, _ = s.read(r.calls[0].proxyID, rest) // which is only a hint
		}
	}
}

// group keeps the order of a proxy's arrivals, and that of its passages.
func (s *Seats) group(calls []*call) (runs []*run) {
	var channel, now any = s.channel, s.clock.Now().UnixMilli()
	begin := func(c *call, script *redis.Script, room int) *run {
		r := &run{Call: redis.Call{Script: script, Args: append(make([]any, 0, 2+room), channel, now)}}
		s.declare(c, &r.Call)
		runs = append(runs, r)
		return r
	}
	arrivals, passages := map[string]*run{}, map[string]*run{}
	for _, c := range calls {
		var r *run
		switch {
		case c.arrival != nil:
			if r = arrivals[c.proxyID]; r == nil || len(r.calls) == runSize || !r.calls[0].arrival.sharesScript(c.arrival) {
				r = begin(c, arriveScript, 30)
				r.Args, arrivals[c.proxyID] = c.arrival.appendShared(r.Args), r
			}
			r.Args = c.arrival.appendOwn(r.Args)
		case c.passage != nil:
			if r = passages[c.proxyID]; r == nil || len(r.calls) == runSize {
				r = begin(c, doorsScript, 30)
				passages[c.proxyID] = r
			}
			r.Args = append(r.Args, c.passage...)
		default:
			r = begin(c, c.script, 1)
			r.Args = append(r.Args, c.arg)
		}
		r.calls = append(r.calls, c)
	}
	return runs
}
