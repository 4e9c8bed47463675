package gateway

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/worldtree/worldtree/internal/gateway/protocol"
	"github.com/worldtree/worldtree/internal/infra/auth"
)

// phase is how far a connection has come. Each has a limit of its own, so that a flood in one leaves room in the others.
type phase int

const (
	// greeting is a TCP client that has not said what it wants, or that asks for a status.
	greeting phase = iota
	// joining waits for a seat, and asking for an answer that needs none.
	joining
	asking
	// joined and attached are relayed, with a seat and with none.
	joined
	attached
	phases
)

// connection is a client's, over TCP or UDP, from its first sign until it has ended.
type connection struct {
	// ctx ends when it must close.
	ctx     context.Context
	close   context.CancelFunc
	number  int64
	client  netip.AddrPort
	address string
	// in and out count the bytes from and to the client.
	in, out atomic.Int64
	// silent says that it was closed by its timeout.
	silent atomic.Bool

	// The rest is guarded by the mutex of connections.
	phase   phase
	worldID string
	seat    int
	// reported is what has gone into a usage.
	reported protocol.Traffic
	// timeout is 0 unless it ends by silence. heard is its in at heardAt.
	timeout time.Duration
	heard   int64
	heardAt time.Time
}

// connections is all of a gateway's, with their limits and what they have used.
type connections struct {
	most, perAddress int
	limits           [phases]int
	// ended is called when one has that the manager knows of.
	ended func()

	mu        sync.Mutex
	last      int64
	all       map[int64]*connection
	byAddress map[string][]*connection
	inPhase   [phases]int
	usage     protocol.Usage
	// drained is set when no more are taken, and closed when none is left.
	drained chan struct{}
}

func (cs *connections) init(most, perAddress int, ended func()) {
	cs.most, cs.perAddress, cs.ended = most, perAddress, ended
	cs.all, cs.byAddress = map[int64]*connection{}, map[string][]*connection{}
	const askers = protocol.MaxRequests / 8
	cs.limits = [phases]int{
		greeting: protocol.MaxRequests, joining: protocol.MaxRequests - askers, asking: askers,
		joined: most, attached: most,
	}
	cs.takeUsage(0)
}

// accept registers a new client, which its caller must release, or returns nil if there is no room for it.
func (g *gateway) accept(client netip.AddrPort, first phase) *connection {
	address, cs := auth.AddressKey(client.Addr()), &g.connections
	_, allowed := g.opens.Take(address)
	cs.mu.Lock()
	defer cs.mu.Unlock()
	// Clients that have not joined get only a part of the room.
	room := cs.most
	if first == asking {
		room -= room / 4
	}
	switch {
	case cs.drained != nil:
		return nil
	case !allowed || len(cs.byAddress[address]) >= cs.perAddress:
		cs.usage.Dropped[protocol.RateLimited]++
		return nil
	case len(cs.all) >= room || cs.inPhase[first] >= cs.limits[first]:
		cs.usage.Dropped[protocol.Overloaded]++
		return nil
	}
	cs.last++
	c := &connection{number: cs.last, client: client, address: address, phase: first}
	c.ctx, c.close = context.WithCancel(context.Background())
	cs.all[c.number], cs.byAddress[address] = c, append(cs.byAddress[address], c)
	cs.inPhase[first]++
	return c
}

// aim says which world a connection waits for, and reports whether there is room for that. One that joins takes the
// lowest seat that no other of its address has there, so a client that comes back keeps its place in the queue.
func (cs *connections) aim(c *connection, worldID string, next phase) (seat int, ok bool) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if next != c.phase && cs.inPhase[next] >= cs.limits[next] {
		cs.usage.Dropped[protocol.Overloaded]++
		return 0, false
	}
	if next == joining {
		taken := map[int]bool{}
		for _, other := range cs.byAddress[c.address] {
			taken[other.seat] = taken[other.seat] || other.worldID == worldID
		}
		for c.seat = 1; taken[c.seat]; {
			c.seat++
		}
	}
	c.worldID = worldID
	cs.move(c, next)
	return c.seat, true
}

// relay notes that a connection has reached its game.
func (cs *connections) relay(c *connection) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.move(c, map[phase]phase{joining: joined, asking: attached}[c.phase])
}

func (cs *connections) move(c *connection, next phase) {
	cs.inPhase[c.phase]--
	cs.inPhase[next]++
	c.phase = next
}

// expire has a connection closed once its client has sent nothing for a time.
func (cs *connections) expire(c *connection, timeout time.Duration) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	c.timeout, c.heardAt = timeout, time.Now()
}

func (cs *connections) release(c *connection) {
	c.close()
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.addUsage(c)
	cs.inPhase[c.phase]--
	delete(cs.all, c.number)
	cs.byAddress[c.address] = slices.DeleteFunc(cs.byAddress[c.address], func(o *connection) bool { return o == c })
	if len(cs.byAddress[c.address]) == 0 {
		delete(cs.byAddress, c.address)
	}
	if c.worldID != "" {
		cs.ended()
	}
	if cs.drained != nil && len(cs.all) == 0 {
		close(cs.drained)
	}
}

func (cs *connections) drop(reason string) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.usage.Dropped[reason]++
}

// addUsage counts what a relayed connection has used since it was last counted.
func (cs *connections) addUsage(c *connection) {
	now := protocol.Traffic{Connections: 1, In: c.in.Load(), Out: c.out.Load()}
	if c.phase < joined || now == c.reported {
		return
	}
	t := cs.usage.Traffic[c.worldID]
	t.Connections += now.Connections - c.reported.Connections
	t.In += now.In - c.reported.In
	t.Out += now.Out - c.reported.Out
	cs.usage.Traffic[c.worldID], c.reported = t, now
}

// takeUsage returns what has been used since the last call, as a batch.
func (cs *connections) takeUsage(batch int64) protocol.Usage {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for _, c := range cs.all {
		cs.addUsage(c)
	}
	taken := cs.usage
	taken.Batch = batch
	cs.usage = protocol.Usage{Traffic: map[string]protocol.Traffic{}, Dropped: map[string]int64{}}
	return taken
}

// list returns the numbers of all, and the highest that has been given.
func (cs *connections) list() (open []int64, last int64) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return slices.AppendSeq(make([]int64, 0, len(cs.all)), maps.Keys(cs.all)), cs.last
}

func (cs *connections) cut(numbers []int64) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for _, number := range numbers {
		if c := cs.all[number]; c != nil {
			c.close()
		}
	}
}

func (cs *connections) closeIdle(now time.Time) {
	cs.closeEach(func(c *connection) bool {
		if in := c.in.Load(); in != c.heard {
			c.heard, c.heardAt = in, now
		}
		return c.timeout > 0 && now.Sub(c.heardAt) >= c.timeout && !c.silent.Swap(true)
	})
}

func (cs *connections) closeAll() { cs.closeEach(func(*connection) bool { return true }) }

func (cs *connections) closeEach(closes func(*connection) bool) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for _, c := range cs.all {
		if closes(c) {
			c.close()
		}
	}
}

// drain takes no more connections. The channel is closed when the last has ended.
func (cs *connections) drain() <-chan struct{} {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.drained = make(chan struct{})
	if len(cs.all) == 0 {
		close(cs.drained)
	}
	return cs.drained
}
