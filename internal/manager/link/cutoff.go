package link

import "time"

// admission is when the database was asked to open a visit, and when the game was answered, which is zero until then.
// A slow store puts the two far apart.
type admission struct{ asked, answered time.Time }

// rosterCutoff is the time before which a visit must have been opened for a roster heard at now to know of it.
// A game gets two heartbeats from its answer. The caller has s.mu.
func (s *session) rosterCutoff(now time.Time) time.Time {
	cutoff := now.Add(-2 * s.heartbeat())
	for ; len(s.admissions) > 0; s.admissions = s.admissions[1:] {
		if oldest := s.admissions[0]; oldest.answered.IsZero() || oldest.answered.After(cutoff) {
			if oldest.asked.Before(cutoff) {
				return oldest.asked
			}
			break
		}
	}
	return cutoff
}

// noteAnswered times the answers to the admissions among steps.
func (s *session) noteAnswered(steps []step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.clock.Now()
	for _, done := range steps {
		if done.admission != nil {
			done.admission.answered = now
		}
	}
}
