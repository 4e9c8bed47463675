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
	timer = time.AfterFunc(onTheSecond(every), func() {
		ctx, cancel := context.WithTimeout(context.Background(), every)
		defer cancel()
		if s.Ping(ctx) != nil {
			s.Drop()
			return
		}
		mu.Lock()
		defer mu.Unlock()
		timer.Reset(onTheSecond(every))
	})
	return func() { timer.Stop() } // a ping that is under way fails on the closed socket
}

// onTheSecond lengthens a wait so that it ends with many others, and the process wakes once for them all.
func onTheSecond(wait time.Duration) time.Duration {
	return time.Until(time.Now().Add(wait + time.Second).Truncate(time.Second))
}
