package saves

import (
	"context"
	"time"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// slots lets a number of calls run at once. The others wait in order of arrival.
type slots struct {
	taken   chan struct{}
	timeout time.Duration
	// what names the calls in a refusal.
	what string
}

func newSlots(n int, timeout time.Duration, what string) slots {
	return slots{make(chan struct{}, n), timeout, what}
}

func (s slots) do(ctx context.Context, work func() error) error {
	select {
	case s.taken <- struct{}{}:
		defer func() { <-s.taken }()
		return work()
	case <-time.After(s.timeout):
		return world.Shed(wire.Unavailable, "this replica has too many "+s.what+" under way")
	case <-ctx.Done():
		return ctx.Err()
	}
}

// roleSlots keeps players from taking the slots of staff, and staff those of players.
type roleSlots struct{ staff, players slots }

func newRoleSlots(n int, what string) roleSlots {
	return roleSlots{newSlots(n, slotTimeout, what), newSlots(n, slotTimeout, what)}
}

func (r roleSlots) of(by auth.Caller) slots {
	if by.Staff() {
		return r.staff
	}
	return r.players
}
