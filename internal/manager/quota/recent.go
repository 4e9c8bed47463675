package quota

import (
	"hash/maphash"
	"sync"
	"time"
)

const (
	recentSlots = 1 << 17
	// repeatWindow is how long further joins of one account to one proxy, such as a queue's polls, are not counted.
	repeatWindow = time.Minute
)

var recentSeed = maphash.MakeSeed()

// recentJoins is one replica's rough count of the proxies that each account has joined. Its size is fixed: of two keys
// with one slot the earlier is forgotten, which can only spare a caller a charge. The zero value is ready for use.
type recentJoins struct {
	mu    sync.Mutex
	slots []slot
}

// slot is either an account's count, or the mark that an account's join of one proxy has been accepted.
type slot struct {
	key   uint64
	until uint32 // in Unix seconds
	count int32
}

// joinKeys has the slots' keys for a join that was counted. It is zero for a repeat.
type joinKeys struct{ account, join uint64 }

// count notes a join, and returns how many the account has made in its current period, or 0 for a repeat.
func (r *recentJoins) count(a account, proxyID string, now time.Time) (joinKeys, int) {
	n := joinKeys{account: maphash.Comparable(recentSeed, a)}
	n.join = maphash.Comparable(recentSeed, [2]uint64{n.account, maphash.String(recentSeed, proxyID)})
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.slot(n.join).has(n.join, now) {
		return joinKeys{}, 0
	}
	s := r.slot(n.account)
	if !s.has(n.account, now) {
		*s = slot{key: n.account, until: seconds(now.Add(maxLife))}
	}
	s.count++
	return n, int(s.count)
}

// accept makes further such joins count as repeats. Call it after the charge, or a concurrent join could pass as the
// repeat of one that is then refused.
func (r *recentJoins) accept(notes [2]joinKeys, now time.Time) {
	r.each(notes, func(n joinKeys) { *r.slot(n.join) = slot{key: n.join, until: seconds(now.Add(repeatWindow))} })
}

// forget undoes count and accept.
func (r *recentJoins) forget(notes [2]joinKeys) {
	r.each(notes, func(n joinKeys) {
		if s := r.slot(n.account); s.key == n.account && s.count > 0 {
			s.count--
		}
		if s := r.slot(n.join); s.key == n.join {
			*s = slot{}
		}
	})
}

func (r *recentJoins) each(notes [2]joinKeys, change func(joinKeys)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, n := range notes {
		if n != (joinKeys{}) {
			change(n)
		}
	}
}

func (r *recentJoins) slot(key uint64) *slot {
	if r.slots == nil {
		r.slots = make([]slot, recentSlots)
	}
	return &r.slots[key%recentSlots]
}

func (s *slot) has(key uint64, now time.Time) bool { return s.key == key && s.until > seconds(now) }

func seconds(t time.Time) uint32 { return uint32(t.Unix()) }
