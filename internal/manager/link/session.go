package link

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/batch"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/infra/socket"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// maxPending is how many of one link's requests may be under way.
	maxPending = 4096
	// handoverTimeout is how long a link that must move to another replica may wait for its requests to finish.
	handoverTimeout = 3 * time.Second
	// closeDelay keeps the close apart from the last answer, since Godot drops what arrives together with it.
	closeDelay = 100 * time.Millisecond
	// handingOver replaces a pending of 0 when the link is about to close. While pending is below 0,
	// new requests are ignored, and the game sends them again on its next link.
	handingOver = -1 << 30
)

// session is one link. A request passes through three stages:
//
//  1. The read loop parses and checks it. It does not wait for the result, and pauses at maxUnprocessed bytes.
//  2. order submits it to the database's lane and queues its step, both under mu, so the two have the same order.
//  3. The step waits for the commit, updates Redis and replies. Steps run one at a time.
//
// So Redis and the game learn of a link's changes in the order in which they commit.
type session struct {
	*Hub
	conn *socket.Socket
	// fence goes with each write, which the database refuses once the instance is over or has a newer link.
	fence postgres.Fence
	row   db.InstanceGetRow
	// open ends when the link drops. What has reached the database is finished regardless.
	open context.Context
	// serving ends when the replica begins to hand its links over to others.
	serving context.Context

	steps   batch.Queue[step]
	pending atomic.Int32 // work between started and finished
	work    sync.WaitGroup
	stale   atomic.Bool // a refresh is queued
	moving  atomic.Bool // the link ends as soon as nothing is under way

	// mu keeps lane and steps in one order, and guards what the game has reported.
	mu       sync.Mutex
	closed   bool
	heard    time.Time
	joinable bool
	listed   listed
	// openVisits is what the database last said.
	openVisits postgres.OpenVisits
	// left is the visits whose `leave` has come, with when it finished, or zero until then.
	// A roster that was sent before the leave must not bring them back.
	left map[wire.Presence]time.Time
	// reported is the players without tickets as last sent to the database, or nil if that is not known.
	reported *wire.Unticketed
	// pendingAdmits is the players whose admissions are in the lane, oldest first.
	pendingAdmits []string
	// admissions is those that a roster may not know of yet, oldest first.
	admissions []*admission
	// heldBeat submits a heartbeat that waits for its batch. Any later request releases it first, to keep the order.
	heldBeat func() (step func())

	seatHold atomic.Int64 // how long a dropped player keeps their seat, as a time.Duration

	// settings is what the game was last told, and asked counts the questions that it has yet to answer.
	settings atomic.Pointer[wire.Settings]
	asked    atomic.Int32

	// These belong to the read loop.
	greeted  bool
	topics   map[wire.Topic]func() // each ends its subscription
	lastBeat knownBeat
	received int           // bytes since the last catchUp
	unread   time.Duration // time spent in holdReading since the last heartbeat

	// The rest belongs to the steps.
	answers    [][]byte
	visits     map[string]int64 // the open visit of each player
	evicting   map[string]int64 // the visits that the game has been asked to end
	readiness  *wire.Readiness  // set until it is recorded
	connection *wire.Connection
	matched    seats.Match
	drainUntil time.Time // the deadline that the game was last told of
	unticketed int       // the count that the database has
}

func (h *Hub) serve(serving context.Context, conn *socket.Socket, row db.InstanceGetRow) error {
	i := row.Instance
	link, err := h.store.InstanceLink(context.Background(), h.clock.Now(), i.ID, i.ContainerID)
	if postgres.Missing(err) {
		return errOver
	} else if err != nil {
		h.Excuse(i.ID, err)
		return err
	}
	if link > 1 {
		h.bus.Notify(bus.Instance, i.ID) // the older link learns that it is replaced
	}

	open, drop := context.WithCancel(context.Background())
	s := &session{
		Hub: h, conn: conn, row: row, open: open, serving: serving,
		fence: postgres.Fence{ProxyID: i.ProxyID, InstanceID: i.ID, Link: link, Era: row.Era},
		heard: time.Now(), joinable: true, connection: i.Connection, unticketed: i.Unticketed,
		listed: listed{}, left: map[wire.Presence]time.Time{}, visits: map[string]int64{}, evicting: map[string]int64{},
		topics: map[wire.Topic]func(){},
	}
	if link == 1 {
		s.reported = &wire.Unticketed{} // no earlier link can have reported any
	}
	s.steps.Flush = s.runSteps
	conn.OnHandover(s.move)
	s.metrics.Links.Inc()
	s.log.Debug("link opened", s.ids()...)
	s.read()
	for _, stop := range s.topics {
		stop()
	}
	s.log.Debug("link closed", s.ids()...)
	s.metrics.Links.Dec()
	drop()
	s.mu.Lock()
	s.releaseBeat()
	s.closed = true
	s.mu.Unlock()
	s.work.Wait()
	s.unlink()
	return nil
}

// move sends the game to another replica, at the first moment when all its requests are answered.
func (s *session) move() {
	if !s.moving.Swap(true) {
		s.then(func() {}) // so that an idle link has something to finish
		time.AfterFunc(handoverTimeout, s.conn.HandOver)
	}
}

// listen follows the hints about this instance until the link drops.
func (s *session) listen(hasSettings bool) {
	refresh := func(bus.Hint) { s.refresh() }
	stops := []func(){
		s.bus.Listen(bus.Instance, s.fence.InstanceID, refresh),
		s.bus.Listen(bus.Missed, bus.All, refresh),
		s.bus.Listen(bus.Evict, s.fence.InstanceID, s.onEvict),
		s.bus.Listen(bus.Tell, s.fence.InstanceID, s.onTell),
		s.bus.Listen(bus.Tell, s.fence.ProxyID, s.onTell),
		s.bus.Listen(bus.Ask, s.fence.InstanceID, s.onAsk),
		s.bus.Listen(bus.Settings, s.fence.ProxyID, s.sendSettings),
		s.bus.Listen(bus.Settings, bus.Everything, s.sendSettings),
	}
	if hasSettings { // one may have changed since hello read them, or while hints were lost
		stops = append(stops, s.bus.Listen(bus.Missed, bus.All, s.sendSettings))
		s.sendSettings(bus.Hint{})
	}
	context.AfterFunc(s.open, func() {
		for _, stop := range stops {
			stop()
		}
	})
}

func (s *session) onTell(h bus.Hint) {
	if h.Except != s.fence.InstanceID && (h.Zone == "" || h.Zone == s.row.Instance.Zone) {
		s.conn.Send(h.Message)
	}
}

// unlink stops tickets to the game, which may have died. Unless a newer link exists,
// it also starts a sweep, which asks the provider whether the container still runs.
func (s *session) unlink() {
	ctx := context.Background()
	s.report(s.seats.Pause(ctx, s.fence.ProxyID, s.fence.InstanceID, s.fence.Link), "pause an offer")
	if newest, _ := s.store.InstanceUnlink(ctx, s.fence.InstanceID, s.fence.Link); newest == 1 {
		s.bus.Local(bus.Hint{Kind: bus.Sweep})
		s.report(s.agenda.Enqueue(ctx, s.fence.ProxyID), "mark a proxy")
	}
}

// order calls submit, which puts a request in the lane, and queues the step that it returns.
// submit runs under s.mu. Once the link has closed, nothing is submitted.
func (s *session) order(submit func() func()) {
	s.orderStep(func() step { return step{run: submit()} })
}

func (s *session) orderStep(submit func() step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.releaseBeat()
		s.started()
		s.steps.Add(submit())
	}
}

// then queues a step that has no request of its own in the lane.
func (s *session) then(step func()) { s.order(func() func() { return step }) }

// background runs work that may block for long, apart from the read loop and the steps.
func (s *session) background(work func()) {
	s.started()
	go func() {
		defer s.finished()
		work()
	}()
}

// started counts a piece of work until its call of finished.
func (s *session) started() {
	s.pending.Add(1)
	s.work.Add(1)
}

// finished also begins the handover, if the link is to move and this was its last piece of work.
func (s *session) finished() {
	if s.pending.Add(-1) == 0 && s.moving.Load() && s.pending.CompareAndSwap(0, handingOver) {
		time.AfterFunc(closeDelay, s.conn.HandOver)
	}
	s.work.Done()
}

// fenced waits for an operation, and returns an error if it did not commit or if the fence stopped it.
func (s *session) fenced(op *postgres.Op, outcome *postgres.Outcome) error {
	if err := op.Wait(); err != nil {
		return err
	}
	switch *outcome {
	case postgres.Over:
		return errOver
	case postgres.Replaced:
		return errReplaced
	}
	return nil
}

var errReplaced = world.Refuse(wire.Unavailable, "a newer link has replaced this one; send the request there")

func (s *session) reply(message any) { s.conn.SendNow(socket.Encode(message)) }

// fail answers a request with an error, and ends the link if the error does.
func (s *session) fail(id json.RawMessage, err error) {
	s.reportInternal(err, "answer a game")
	s.conn.SendNow(failure(id, err))
	s.endOn(err)
}

// endOn closes the link if err says that its instance is over or has a newer link.
// If err is the manager's own failure, that is not held against the instance.
func (s *session) endOn(err error) {
	switch {
	case errors.Is(err, errOver):
		s.conn.End(wire.CloseOver, string(wire.InstanceOver))
	case errors.Is(err, errReplaced):
		s.conn.End(wire.CloseReplaced, "replaced")
	default:
		s.Excuse(s.fence.InstanceID, err)
		if world.CodeOf(err) == wire.Unavailable && (s.serving.Err() != nil || s.health.Outdated()) {
			s.move() // at once, since this replica will not recover
		}
	}
}

func (s *session) report(err error, doing string) {
	if err != nil {
		s.log.Report(err, doing, s.ids()...)
	}
}

// reportInternal logs err only if it is a fault of the manager's, rather than a refusal or an outage.
func (s *session) reportInternal(err error, doing string) {
	if world.CodeOf(err) == wire.Internal {
		s.report(err, doing)
	}
}
