package seats

import (
	"context"

	"github.com/worldtree/worldtree/internal/infra/redis"
)

var recallScript = redis.NewScript(readArg + source("recall"))

// Remember notes for an hour the proxy that a player's quick play led to.
func (s *Seats) Remember(ctx context.Context, player, proxyID string) error {
	_, err := s.runCall(ctx, &call{proxyID: "player:" + player, script: recallScript}, map[string]string{"proxy": proxyID})
	return err
}

// Recall returns what Remember noted, or "".
func (s *Seats) Recall(ctx context.Context, player string) (proxyID string, err error) {
	reply, err := s.runCall(ctx, &call{proxyID: "player:" + player, script: recallScript}, struct{}{})
	return reply.Proxy, err
}
