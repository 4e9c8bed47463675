package auth

import "time"

// Watch narrows the pool to one worker, sets the longest wait, and calls before ahead of each computation.
func (p *Passwords) Watch(maxWait time.Duration, before func(password string)) {
	p.pool, p.maxWait = newLanes(1), maxWait
	p.derive = func(h argonHash, password string) []byte {
		before(password)
		return h.derive(password)
	}
}

// Waiting counts the callers who are at a hash's lane and at the pool, inside or not.
func (p *Passwords) Waiting(hash string) (lane, pool int) {
	return p.hashes.users(hash), p.pool.users("")
}

func (ls *lanes) users(key string) int {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if l := ls.byKey[key]; l != nil {
		return l.users
	}
	return 0
}

// CheapHash hashes at the lowest costs.
func CheapHash(password string) string {
	h := argonHash{kib: 8, passes: 1, threads: 1, salt: randomBytes(16)}
	h.key = h.derive(password)
	return h.String()
}

// MaxKeys is the most keys that a limiter holds.
const MaxKeys = maxKeys

// Keys counts the keys that the limiter holds.
func (l *Limiter) Keys() int { return l.fullAt.Len() }
