package link

import (
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/infra/socket"
)

// step is the rest of a request once it is in the database's lane: it waits for the commit, updates Redis and replies.
type step struct {
	run func()
	// Only admissions and leaves have op and begin. begin waits for op and starts the change in Redis,
	// whose result run waits for. So several can begin before the first runs.
	op    *postgres.Op
	begin func()
	// admission is nil for any other request.
	admission *admission
}

// runSteps runs steps in order. Admissions and leaves that have committed together share one round trip to Redis
// and one write to the game.
func (s *session) runSteps(steps []step) {
	defer s.delays.NoteEvery(s.heartbeat()/2, s.fence.InstanceID)()
	for len(steps) > 0 {
		together := begin(steps)
		for _, next := range steps[:together] {
			next.run()
		}
		s.noteAnswered(steps[:together])
		if len(s.answers) > 0 {
			s.conn.SendNow(s.answers...)
			s.answers = nil
		}
		for range together {
			s.finished()
		}
		steps = steps[together:]
	}
}

// begin begins the first step and those after it that have committed already, and returns how many may now run.
func begin(steps []step) (n int) {
	for ; n < len(steps) && steps[n].begin != nil && (n == 0 || steps[n].op.Done()); n++ {
		steps[n].begin()
	}
	return max(n, 1)
}

// answer queues a reply, to be sent in one write with those of the steps that began together.
func (s *session) answer(message any) { s.answers = append(s.answers, socket.Encode(message)) }
