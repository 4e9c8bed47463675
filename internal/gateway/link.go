package gateway

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/worldtree/worldtree/internal/gateway/protocol"
	"github.com/worldtree/worldtree/internal/infra/uplink"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// reportPause is the least time between two reports, each of which lists every connection.
const reportPause = 200 * time.Millisecond

// link is what passes between the gateway and the manager, over one connection after another.
type link struct {
	asked, changed chan struct{}
	// finished is closed when the last report of all is stored.
	finished chan struct{}
	finish   func()

	mu       sync.Mutex
	requests map[int64]*request
	unsent   []int64
	// usage is reported until it is stored. Its Batch is above recorded until then.
	usage     protocol.Usage
	recorded  int64
	lastBatch int64
}

// request is one that has no last answer yet.
type request struct {
	protocol.Request
	waiting  string
	answered chan protocol.Answer
}

func (l *link) init() {
	l.asked, l.changed, l.finished = make(chan struct{}, 1), make(chan struct{}, 1), make(chan struct{})
	l.finish, l.requests = sync.OnceFunc(func() { close(l.finished) }), map[int64]*request{}
}

func signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

func (l *link) reportSoon() { signal(l.changed) }

// ask waits for the manager's answer, through any number of links. If ctx ends first, the answer has only Waiting.
func (l *link) ask(ctx context.Context, r protocol.Request) protocol.Answer {
	pending := &request{Request: r, answered: make(chan protocol.Answer, 1), waiting: string(wire.Unavailable)}
	l.mu.Lock()
	l.requests[r.Number], l.unsent = pending, append(l.unsent, r.Number)
	if len(l.unsent) > 2*protocol.MaxRequests { // with no link, those that were given up would pile up
		l.unsent = slices.Sorted(maps.Keys(l.requests))
	}
	l.mu.Unlock()
	signal(l.asked)
	select {
	case answer := <-pending.answered:
		return answer
	case <-ctx.Done():
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.requests, r.Number)
		return protocol.Answer{Waiting: pending.waiting}
	}
}

func (l *link) answer(a protocol.Answer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if pending := l.requests[a.Number]; pending != nil && a.Waiting != "" {
		pending.waiting = a.Waiting
	} else if pending != nil {
		delete(l.requests, a.Number)
		pending.answered <- a
	}
}

// takeUnsent returns the requests that this link has not carried, which for a new one is all of them.
func (l *link) takeUnsent(all bool) (requests []protocol.Request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if all {
		l.unsent = slices.Sorted(maps.Keys(l.requests))
	}
	for _, number := range l.unsent {
		if pending := l.requests[number]; pending != nil {
			requests = append(requests, pending.Request)
		}
	}
	l.unsent = nil
	return requests
}

func (l *link) markRecorded(batch int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.recorded = max(l.recorded, batch)
	if l.lastBatch > 0 && l.recorded >= l.lastBatch {
		l.finish()
	}
}

func (g *gateway) stayLinked(ctx context.Context) {
	u := uplink.Uplink{
		URL: g.URL, Path: protocol.Path, Token: g.Token, Role: "gateway", Timeout: 4 * protocol.Period,
		MaxMessage: protocol.MaxMessage, Log: g.Log, Unaffected: "open connections go on",
	}
	// listed is the worlds that this link has named, until it has named them all.
	var listed map[string]bool
	read := func(ctx context.Context, l *uplink.Link) error {
		var down protocol.Down
		if err := l.Read(ctx, &down); err != nil {
			return err
		}
		if down.Site != nil {
			listed = map[string]bool{}
		}
		if listed != nil {
			for _, w := range down.Worlds {
				listed[w.ID] = true
			}
		}
		if listed != nil && down.Complete {
			down.Removed, listed = append(down.Removed, g.worldsBeside(listed)...), nil
			g.link.reportSoon()
		}
		g.obey(down)
		return nil
	}
	_ = u.Keep(ctx, read, g.write) // it has no final error
}

func (g *gateway) obey(down protocol.Down) {
	if down.Site != nil || len(down.Worlds)+len(down.Removed) > 0 {
		g.update(down.Site, down.Worlds, down.Removed)
	}
	if down.Answer != nil {
		g.link.answer(*down.Answer)
	}
	g.connections.cut(down.Cut)
	g.link.markRecorded(down.Recorded)
}

// write sends requests at once, and a report soon after a connection has ended and at least once in each period.
func (g *gateway) write(ctx context.Context, l *uplink.Link) {
	err := l.Write(ctx, protocol.Up{Hello: &protocol.Hello{ID: g.id, Version: g.Version}, Report: g.report()})
	due, reportedAt := time.NewTimer(protocol.Period), time.Now()
	for first := true; err == nil; first = false {
		for _, r := range g.link.takeUnsent(first) {
			err = cmp.Or(err, l.Write(ctx, protocol.Up{Request: &r}))
		}
		select {
		case <-ctx.Done():
			return
		case <-g.link.asked:
		case <-g.link.changed:
			due.Reset(reportPause - time.Since(reportedAt))
		case reportedAt = <-due.C:
			err = cmp.Or(err, l.Write(ctx, protocol.Up{Report: g.report()}))
			due.Reset(protocol.Period)
		}
	}
}

func (g *gateway) report() *protocol.Report {
	r := &protocol.Report{}
	r.State, r.Listening, r.Fault = g.describe()
	r.Open, r.Last = g.connections.list()
	l := &g.link
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.recorded >= l.usage.Batch {
		l.usage = g.connections.takeUsage(l.usage.Batch + 1)
		if r.State == wire.Stopped && l.lastBatch == 0 {
			l.lastBatch = l.usage.Batch
		}
	} else if r.State == wire.Stopped {
		l.reportSoon() // the last usage has yet to follow
	}
	r.Usage = l.usage
	return r
}
