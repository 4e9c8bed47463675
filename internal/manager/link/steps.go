package link

import (
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/infra/socket"
)

// step is what follows a request's turn in the lane.
type step struct {
	run func()
	// An admission or a leave has a first part, which waits for op and sets its change in Redis going.
	op    *postgres.Op
	begin func()
}

// take runs steps in order. Admissions and leaves that have committed together share a trip to Redis, and a write to the game.
func (s *session) take(steps []step) {
	defer s.whileSlow(s.noteDelay)()
	for len(steps) > 0 {
		together := begin(steps)
		for _, next := range steps[:together] {
			next.run()
		}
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

// begin begins the first step and those after it that need no wait, and returns how many that is.
func begin(steps []step) (n int) {
	for ; n < len(steps) && steps[n].begin != nil && (n == 0 || steps[n].op.Done()); n++ {
		steps[n].begin()
	}
	return max(n, 1)
}

// answer is reply for a step, which is sent with those of the steps that began with it.
func (s *session) answer(message any) { s.answers = append(s.answers, socket.Encode(message)) }
