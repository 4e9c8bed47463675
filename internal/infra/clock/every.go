package clock

import (
	"sync/atomic"
	"time"
)

// Every calls do once in each period until stop is called. A call that has begun may outlast stop.
// It needs no goroutine before the first period is over, so it is cheap around work that is usually quick.
func Every(period time.Duration, do func()) (stop func()) {
	var stopped atomic.Bool
	var tick func()
	tick = func() {
		if !stopped.Load() {
			do()
			time.AfterFunc(period, tick)
		}
	}
	first := time.AfterFunc(period, tick)
	return func() {
		stopped.Store(true)
		first.Stop()
	}
}
