package agent

import "sync"

const logTailSize = 128 << 10

// logTail keeps the end of the agent's own log.
type logTail struct {
	mu   sync.Mutex
	text []byte
}

func (r *logTail) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.text = append(r.text, p...)
	r.text = r.text[max(len(r.text)-logTailSize, 0):]
	return len(p), nil
}

func (r *logTail) tail(limit int) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return string(r.text[max(len(r.text)-limit, 0):])
}
