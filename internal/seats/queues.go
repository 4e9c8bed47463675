package seats

import (
	"context"
	"slices"
	"strings"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Queues counts who waits for a proxy, by zone, and changes nothing.
func (s *Seats) Queues(ctx context.Context, proxyID string) ([]wire.Queue, error) {
	reply, err := s.run(ctx, "queues", proxyID, struct{}{})
	slices.SortFunc(reply.Lines, func(a, b wire.Queue) int { return strings.Compare(a.Zone, b.Zone) })
	return append([]wire.Queue{}, reply.Lines...), err
}
