package auth

import (
	"hash/maphash"
	"net/netip"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// maxKeys bounds a limiter to about 10 MB. Past it, the least recently used key is forgotten.
const maxKeys = 100_000

// Limiter gives each key a bucket that holds a period's worth and refills evenly. It is per replica.
type Limiter struct {
	cost, burst time.Duration
	now         func() time.Time
	seed        maphash.Seed

	mu     sync.Mutex
	fullAt *simplelru.LRU[uint64, time.Time]
}

// NewLimiter returns a limiter of perMinute takes a key, and at least one.
func NewLimiter(perMinute int, now func() time.Time) *Limiter {
	return NewLimiterPer(time.Minute, perMinute, now)
}

// NewLimiterPer is NewLimiter for any period.
func NewLimiterPer(period time.Duration, most int, now func() time.Time) *Limiter {
	takes := time.Duration(max(most, 1))
	cost := period / takes
	fullAt, _ := simplelru.NewLRU[uint64, time.Time](maxKeys, nil) // Only a size below 1 fails.
	return &Limiter{cost: cost, burst: cost * takes, now: now, seed: maphash.MakeSeed(), fullAt: fullAt}
}

// Take spends one from the key's bucket, or says how long until it can.
func (l *Limiter) Take(key string) (retryAfter time.Duration, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now, id := l.now(), maphash.String(l.seed, key)
	l.forgetFull(now)
	debt := l.debt(id, now) + l.cost
	if debt > l.burst {
		return debt - l.burst, false
	}
	l.fullAt.Add(id, now.Add(debt))
	return 0, true
}

// Refund undoes one Take.
func (l *Limiter) Refund(key string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now, id := l.now(), maphash.String(l.seed, key)
	if debt := l.debt(id, now) - l.cost; debt > 0 {
		l.fullAt.Add(id, now.Add(debt))
	} else {
		l.fullAt.Remove(id)
	}
}

// Wait says how long until Take would succeed, and spends nothing.
func (l *Limiter) Wait(key string) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return max(l.debt(maphash.String(l.seed, key), l.now())+l.cost-l.burst, 0)
}

// debt is how long a bucket needs to fill.
func (l *Limiter) debt(id uint64, now time.Time) time.Duration {
	if at, ok := l.fullAt.Get(id); ok {
		return max(at.Sub(now), 0)
	}
	return 0
}

func (l *Limiter) forgetFull(now time.Time) {
	for {
		if _, at, ok := l.fullAt.GetOldest(); !ok || at.After(now) {
			return
		}
		l.fullAt.RemoveOldest()
	}
}

// AddressKey names an address for a limiter. IPv6 is grouped by /64, since one machine may use it all.
func AddressKey(addr netip.Addr) string {
	addr = addr.Unmap()
	if addr.Is6() {
		return netip.PrefixFrom(addr, 64).Masked().String()
	}
	return addr.String()
}
