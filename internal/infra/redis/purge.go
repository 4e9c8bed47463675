package redis

import (
	"context"
	"sync/atomic"

	goredis "github.com/redis/go-redis/v9"
)

func (c client) Subscribers(ctx context.Context, channel string) (int64, error) {
	var total atomic.Int64
	err := c.eachPrimary(ctx, func(node goredis.Cmdable) error {
		counts, err := node.PubSubNumSub(ctx, channel).Result()
		total.Add(counts[channel])
		return err
	})
	return total.Load(), err
}

func (c client) Purge(ctx context.Context, prefix string) error {
	return c.eachPrimary(ctx, func(node goredis.Cmdable) error {
		for cursor := uint64(0); ; {
			keys, next, err := node.Scan(ctx, cursor, prefix+"*", 1000).Result()
			if err != nil {
				return err
			}
			pipe := node.Pipeline()
			for _, key := range keys { // one by one, as they lie in different slots
				pipe.Unlink(ctx, key)
			}
			if _, err := pipe.Exec(ctx); err != nil || next == 0 {
				return err
			}
			cursor = next
		}
	})
}

func (c client) eachPrimary(ctx context.Context, visit func(goredis.Cmdable) error) error {
	if all, ok := c.deployment.(*cluster); ok {
		return all.redis.ForEachMaster(ctx, func(_ context.Context, node *goredis.Client) error { return visit(node) })
	}
	node, err := c.node(ctx)
	if err != nil {
		return err
	}
	return visit(node)
}
