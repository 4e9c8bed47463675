package seats

import (
	"context"
)

// Remember notes for an hour the proxy that a player's quick play led to.
func (s *Seats) Remember(ctx context.Context, player, proxyID string) error {
	return s.do(ctx, recallScript, "player:"+player, map[string]string{"proxy": proxyID})
}

// Recall returns what Remember noted, or "".
func (s *Seats) Recall(ctx context.Context, player string) (proxyID string, err error) {
	reply, err := s.run(ctx, recallScript, "player:"+player, struct{}{})
	return reply.Proxy, err
}
