package auth

import (
	"context"
	"sync"
)

// The most callers in one lane, and in all lanes of a set. Both are well under the default limits on calls and joins,
// so that guesses leave room for those who need no password.
const (
	maxInLane  = 512
	maxInLanes = 2048
)

// lanes is a semaphore for each key: it lets width callers through at a time, in order. An idle key costs nothing.
type lanes struct {
	width int
	mu    sync.Mutex
	byKey map[string]*lane
	total int
}

type lane struct {
	inside chan struct{}
	users  int
}

func newLanes(width int) *lanes { return &lanes{width: width, byKey: map[string]*lane{}} }

// enter waits for room until ctx ends. Room that is free at once is taken even if it has.
// It fails at once if too many wait.
func (ls *lanes) enter(ctx context.Context, key string) (leave func(), ok bool) {
	l := ls.count(key, 1)
	if l == nil {
		return nil, false
	}
	select {
	case l.inside <- struct{}{}:
	default:
		select {
		case l.inside <- struct{}{}:
		case <-ctx.Done():
			ls.count(key, -1)
			return nil, false
		}
	}
	return func() {
		<-l.inside
		ls.count(key, -1)
	}, true
}

func (ls *lanes) count(key string, change int) *lane {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	l := ls.byKey[key]
	if change > 0 && (ls.total >= maxInLanes || l != nil && l.users >= maxInLane) {
		return nil
	}
	ls.total += change
	if l == nil {
		l = &lane{inside: make(chan struct{}, ls.width)}
		ls.byKey[key] = l
	}
	if l.users += change; l.users == 0 {
		delete(ls.byKey, key)
	}
	return l
}
