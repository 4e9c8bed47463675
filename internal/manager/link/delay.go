package link

import (
	"sync/atomic"
	"time"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// linkShare is how many bytes a link may send before the manager stops reading, until they have been dealt with.
// So a link holds at most this and one message in memory, however much its game sends.
const linkShare = 1 << 20

// Excuse keeps an instance's deadlines from running, if err says that the manager could not serve it.
func (h *Hub) Excuse(instanceID string, err error) {
	if code := world.CodeOf(err); code == wire.Unavailable || code == wire.Internal {
		h.delays.Note(instanceID)
	}
}

// whileSlow calls slow twice in each heartbeat, until stop is called.
func (h *Hub) whileSlow(slow func()) (stop func()) {
	var stopped atomic.Bool
	var tick func()
	tick = func() {
		if !stopped.Load() {
			slow()
			time.AfterFunc(h.heartbeat()/2, tick)
		}
	}
	first := time.AfterFunc(h.heartbeat()/2, tick)
	return func() {
		stopped.Store(true)
		first.Stop()
	}
}

func (s *session) noteDelay() { s.delays.Note(s.fence.InstanceID) }

// answersBeats is false once this replica has been cut off from a store for a while: silence sends the game to another in time.
func (h *Hub) answersBeats() bool { return h.health.Outage() < h.LinkTimeout/4 }

// catchUp holds the read loop until the link's earlier requests are finished.
func (s *session) catchUp() {
	done := make(chan struct{})
	s.then(func() { close(done) })
	s.holdReading(func() { <-done })
}

// holdReading has the read loop wait. The game's heartbeats are stuck behind what has not been read,
// so meanwhile it counts as heard, and is answered.
func (s *session) holdReading(wait func()) {
	began := time.Now()
	stop := s.whileSlow(s.standInForBeat)
	wait()
	stop()
	if s.unread += time.Since(began); s.unread >= s.heartbeat()/2 { // many short waits add up
		s.unread = 0
		s.standInForBeat()
	}
}

func (s *session) standInForBeat() {
	s.mu.Lock()
	s.heard = time.Now()
	s.mu.Unlock()
	s.noteDelay()
	s.refresh()
	if s.answersBeats() {
		s.conn.Send(heartbeatFrame)
	}
}
