package agent

import (
	"context"
	"runtime/debug"
	"time"
)

// StaySmall gives back, until ctx ends, the memory that only starting up or a pull needed.
// Most of the binary is the manager's, whose pages an agent touches once. It affects the whole process.
func StaySmall(ctx context.Context) {
	debug.SetGCPercent(50)
	for pause := 500 * time.Millisecond; ; pause = min(4*pause, time.Minute) {
		debug.FreeOSMemory()
		dropCleanPages()
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}
