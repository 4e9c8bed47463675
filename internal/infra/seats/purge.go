package seats

import "context"

// Listeners counts the installation's replicas that are connected to Redis.
func (s *Seats) Listeners(ctx context.Context) (int64, error) {
	return s.redis.Subscribers(ctx, s.Channel())
}

// Purge deletes all of the installation's keys, and no others.
func (s *Seats) Purge(ctx context.Context) error { return s.redis.Purge(ctx, s.prefix) }
