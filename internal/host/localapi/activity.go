package localapi

import (
	"sync"
	"time"
)

// activity knows when calls were last under way.
type activity struct {
	mu    sync.Mutex
	open  int
	ended time.Time
}

func (a *activity) begin() (end func()) {
	a.change(1)
	return func() { a.change(-1) }
}

func (a *activity) change(by int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.open, a.ended = a.open+by, time.Now()
}

func (a *activity) silence() time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.open > 0 {
		return 0
	}
	return time.Since(a.ended)
}
