package providers

import "context"

// Tracker is a Watcher whose List costs more the more containers there are, and whose Watch keeps a copy of them.
type Tracker interface {
	Watcher
	// Tracked is for a caller that asks often, while Watch runs. It answers from the copy, so it may be late to
	// show a container or its end. But of those whose ProviderID is in known, it leaves out only what List would.
	Tracked(ctx context.Context, known []string) ([]Container, error)
}
