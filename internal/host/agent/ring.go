package agent

import "sync"

const ringSize = 128 << 10

// ring keeps the end of the agent's own log.
type ring struct {
	mu   sync.Mutex
	text []byte
}

func (r *ring) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.text = append(r.text, p...)
	r.text = r.text[max(len(r.text)-ringSize, 0):]
	return len(p), nil
}

func (r *ring) tail(limit int) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return string(r.text[max(len(r.text)-limit, 0):])
}
