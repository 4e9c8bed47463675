package seats

import (
	"context"
	"slices"
	"strings"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Queues counts who waits for a proxy, by zone, and changes nothing.
func (s *Seats) Queues(ctx context.Context, proxyID string) ([]wire.Queue, error) {
	queues := []wire.Queue{}
	for after := cursor(nil); ; {
		reply, err := s.run(ctx, "queues", proxyID, struct {
			After cursor `json:"after,omitempty"`
		}{after})
		queues, after = append(queues, reply.Lines...), reply.After
		if err != nil || !reply.More {
			slices.SortFunc(queues, func(a, b wire.Queue) int { return strings.Compare(a.Zone, b.Zone) })
			return queues, err
		}
	}
}
