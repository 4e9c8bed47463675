package socket

import (
	"context"
	"sync"
	"time"
)

// KeepAlive pings the peer until stop is called, and drops one that does not answer. Something must be reading.
func (s *Socket) KeepAlive(every time.Duration) (stop func()) {
	var mu sync.Mutex
	var timer *time.Timer
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(every, func() {
		ctx, cancel := context.WithTimeout(context.Background(), every)
		defer cancel()
		if s.Ping(ctx) != nil {
			s.Drop()
			return
		}
		mu.Lock()
		defer mu.Unlock()
		timer.Reset(every)
	})
	return func() { timer.Stop() } // a ping that is under way fails on the closed socket
}
