package store

import "context"

type mark struct {
	proxyID string
	done    chan error
}

// Mark makes a proxy due. Concurrent marks share a commit.
func (s *Store) Mark(ctx context.Context, proxyID string) error {
	m := mark{proxyID, make(chan error, 1)}
	s.marks.Add(m)
	select {
	case err := <-m.done:
		return err
	case <-ctx.Done():
		return unavailable(ctx.Err())
	}
}

func (s *Store) runMarks(marks []mark) {
	ids := make([]string, len(marks))
	for i, m := range marks {
		ids[i] = m.proxyID
	}
	err := s.AgendaMark(context.Background(), ids)
	for _, m := range marks {
		m.done <- err
	}
}
