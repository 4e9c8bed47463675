// Package clock gives every replica the same time: the database's.
package clock

import (
	"context"
	"sync/atomic"
	"time"
)

// Clock is the machine's time, corrected. Its zero value is ready to use.
type Clock struct {
	skew  atomic.Int64
	ahead atomic.Int64
}

// Now returns the time.
func (c *Clock) Now() time.Time {
	return time.Now().Round(0).Add(time.Duration(c.skew.Load() + c.ahead.Load()))
}

// Sync corrects the clock by a reading of the database's that was asked for at asked.
func (c *Clock) Sync(reading, asked time.Time) {
	const tolerance = 50 * time.Millisecond
	trip := time.Since(asked)
	skew := reading.Sub(asked.Round(0).Add(trip / 2))
	// A slow reading says little, and small corrections would only make time jitter.
	if (skew - time.Duration(c.skew.Load())).Abs() > tolerance+trip {
		c.skew.Store(int64(skew))
	}
}

// Advance moves the clock forward, so that tests need not wait.
func (c *Clock) Advance(d time.Duration) { c.ahead.Add(int64(d)) }

// Sleep waits for d of real time, unless ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
