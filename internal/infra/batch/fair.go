package batch

import (
	"container/heap"
	"runtime"
	"slices"
	"sync"
)

// Fair is a Queue that many owners share. Each owner's items are flushed in order, and never in two flushes at once.
// Owners get equal shares by weight, and heavy items have a worker of their own, so no owner waits for another's
// backlog. Set its fields before the first Add.
type Fair[T any] struct {
	Flush func([]T)
	Weigh func(T) int
	// Size caps one Flush. An item that weighs more than half of it is heavy.
	Size int
	// Once Room is taken up, Add refuses the owners who would have more than an equal share of it.
	Room int
	// Workers is how many flushes of light items may be under way. Heavy ones go one at a time, which leaves processors
	// for the others.
	Workers int

	mu           sync.Mutex
	owners       map[string]*owner[T]
	light, heavy class[T]
	weight       int
}

// owner is in a class's heap while it has items and is in no flush.
type owner[T any] struct {
	name    string
	waiting []T
	weight  int
	class   *class[T]
	// due is the class's clock at which its first item is served. Of equals, the first to arrive goes first.
	due     float64
	arrival int64
}

// class does weighted fair queueing: its clock is what each owner would have been served, had all been served at once.
type class[T any] struct {
	ready    []*owner[T]
	clock    float64
	arrivals int64
	workers  int
}

// Add queues an item, or reports false if its owner has no room.
func (f *Fair[T]) Add(name string, item T) bool {
	weight := f.Weigh(item)
	f.mu.Lock()
	defer f.mu.Unlock()
	o, known := f.owners[name]
	if !known {
		o = &owner[T]{name: name}
	}
	if f.weight > 0 && f.weight+weight > f.Room && o.weight+weight > f.Room/(len(f.owners)+1) {
		return false
	}
	o.waiting, o.weight, f.weight = append(o.waiting, item), o.weight+weight, f.weight+weight
	if !known {
		if f.owners == nil {
			f.owners = map[string]*owner[T]{}
		}
		f.owners[name] = o
		f.schedule(o)
	}
	return true
}

func (f *Fair[T]) classOf(o *owner[T]) *class[T] {
	if f.Weigh(o.waiting[0]) > f.Size/2 {
		return &f.heavy
	}
	return &f.light
}

func (f *Fair[T]) schedule(o *owner[T]) {
	c := f.classOf(o)
	if o.class != c {
		o.class, o.due = c, 0
	}
	c.arrivals++
	o.due, o.arrival = max(c.clock, o.due)+float64(f.Weigh(o.waiting[0])), c.arrivals
	heap.Push(c, o)
	if c.workers == 0 || c == &f.light && c.workers < f.Workers {
		c.workers++
		go f.work(c)
	}
}

func (f *Fair[T]) work(c *class[T]) {
	for {
		runtime.Gosched() // as Queue.Yield
		items, owners := f.take(c)
		if len(items) == 0 {
			return
		}
		f.Flush(items)
		f.release(owners)
	}
}

// take returns the next batch and its owners, or ends the worker.
func (f *Fair[T]) take(c *class[T]) (items []T, owners map[*owner[T]]bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(c.ready) == 0 {
		c.workers--
		return nil, nil
	}
	owners = map[*owner[T]]bool{}
	for taken := 0; len(c.ready) > 0; {
		o := c.ready[0]
		weight := f.Weigh(o.waiting[0])
		if taken += weight; taken > f.Size && len(items) > 0 {
			break
		}
		items, owners[o] = append(items, o.waiting[0]), true
		c.clock += float64(weight) / float64(len(c.ready))
		clear(o.waiting[:1])
		o.waiting, o.weight, f.weight = o.waiting[1:], o.weight-weight, f.weight-weight
		if len(o.waiting) > 0 && f.classOf(o) == c {
			o.due += float64(f.Weigh(o.waiting[0]))
			heap.Fix(c, 0)
		} else {
			heap.Pop(c)
		}
	}
	// The rest of these owners' items must wait for this flush.
	c.ready = slices.DeleteFunc(c.ready, func(o *owner[T]) bool { return owners[o] })
	heap.Init(c)
	return items, owners
}

func (f *Fair[T]) release(owners map[*owner[T]]bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for o := range owners {
		if len(o.waiting) == 0 {
			delete(f.owners, o.name)
		} else {
			f.schedule(o)
		}
	}
}

func (c *class[T]) Len() int      { return len(c.ready) }
func (c *class[T]) Swap(a, b int) { c.ready[a], c.ready[b] = c.ready[b], c.ready[a] }
func (c *class[T]) Push(o any)    { c.ready = append(c.ready, o.(*owner[T])) }

func (c *class[T]) Less(a, b int) bool {
	x, y := c.ready[a], c.ready[b]
	return x.due < y.due || x.due == y.due && x.arrival < y.arrival
}

func (c *class[T]) Pop() any {
	last := c.ready[len(c.ready)-1]
	c.ready = c.ready[:len(c.ready)-1]
	return last
}
