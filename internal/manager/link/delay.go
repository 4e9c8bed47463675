package link

import (
	"time"

	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// maxUnprocessed is how many bytes a link may send before the manager stops reading, until they have been dealt with.
// So a link holds at most this and one message in memory, however much its game sends.
const maxUnprocessed = 1 << 20

// Excuse keeps an instance's deadlines from running, if err says that the manager could not serve it.
func (h *Hub) Excuse(instanceID string, err error) {
	if code := world.CodeOf(err); code == wire.Unavailable || code == wire.Internal {
		h.delays.Note(instanceID)
	}
}

// answersBeats is false once a store has been unreachable from this replica for a while.
// A game whose heartbeats go unanswered redials, and so can reach another replica before its link times out.
func (h *Hub) answersBeats() bool { return h.health.Outage() < h.LinkTimeout/4 }

// catchUp holds the read loop until the link's earlier requests are finished.
func (s *session) catchUp() {
	done := make(chan struct{})
	s.then(func() { close(done) })
	s.holdReading(func() { <-done })
}

// holdReading calls wait from the read loop. The game's heartbeats cannot be read meanwhile,
// which is the manager's fault, so it acts as if they had come.
func (s *session) holdReading(wait func()) {
	began := time.Now()
	stop := clock.Every(s.heartbeat()/2, s.assumeBeat)
	wait()
	stop()
	s.unread += time.Since(began)
	if s.unread >= s.heartbeat()/2 { // many short waits add up
		s.unread = 0
		s.assumeBeat()
	}
}

// assumeBeat counts the game as heard and answers it, in place of a heartbeat that has not been read.
func (s *session) assumeBeat() {
	s.mu.Lock()
	s.heard = time.Now()
	s.mu.Unlock()
	s.delays.Note(s.fence.InstanceID)
	s.refresh()
	if s.answersBeats() {
		s.conn.Send(heartbeatFrame)
	}
}
