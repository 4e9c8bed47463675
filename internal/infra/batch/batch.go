// Package batch lets concurrent callers share one round trip, and runs work in order off the caller's goroutine.
package batch

import (
	"runtime"
	"sync"
)

// Queue hands the items added to it to Flush, in order, as many at a time as have piled up.
// It keeps no goroutine while it is empty. Set its fields before the first Add.
type Queue[T any] struct {
	Flush func([]T)
	// Size caps one Flush; 0 means no cap.
	Size int
	// Room caps what may wait; 0 means no cap. Weigh, if set, says how much of Size and Room an item takes.
	Room  int
	Weigh func(T) int
	// Yield lets the goroutines that can run add their items before each Flush. It costs no time unless the processors
	// are busy.
	Yield bool

	mu      sync.Mutex
	waiting []T
	weight  int
	running bool
}

// Add queues an item, or reports false if there is no room. An empty queue takes any item.
func (q *Queue[T]) Add(item T) bool {
	weight := q.weigh(item)
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.Room > 0 && q.weight > 0 && q.weight+weight > q.Room {
		return false
	}
	q.waiting = append(q.waiting, item)
	q.weight += weight
	if !q.running {
		q.running = true
		go q.run()
	}
	return true
}

func (q *Queue[T]) run() {
	for items := q.take(); items != nil; items = q.take() {
		q.Flush(items)
		clear(items)
	}
}

func (q *Queue[T]) take() []T {
	if q.Yield {
		runtime.Gosched()
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) == 0 {
		q.waiting, q.running = nil, false
		return nil
	}
	n, taken := 0, 0
	for n < len(q.waiting) && (q.Size == 0 || taken < q.Size) {
		taken += q.weigh(q.waiting[n])
		n++
	}
	items := q.waiting[:n:n]
	q.waiting, q.weight = q.waiting[n:], q.weight-taken
	return items
}

func (q *Queue[T]) weigh(item T) int {
	if q.Weigh == nil {
		return 1
	}
	return q.Weigh(item)
}
