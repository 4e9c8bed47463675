package cache

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

type client struct{ redis redis.UniversalClient }

// Connect returns a client for a redis:// or rediss:// URL. It does not dial yet.
func Connect(url string) (Client, error) {
	options, err := redis.ParseURL(url)
	if err != nil {
		// The parser's own words may quote the password.
		return nil, errors.New("WORLDTREE_REDIS_URL is not a Redis URL; set it like redis://:password@host:6379/0")
	}
	options.ContextTimeoutEnabled = true
	// One more try covers a connection that had gone stale. More would only delay a 503.
	options.MaxRetries, options.DialerRetries, options.DialTimeout = 1, 1, time.Second
	return client{redis.NewClient(options)}, nil
}

func (c client) Run(ctx context.Context, calls []*Call) {
	replies, pipe := make([]*redis.Cmd, len(calls)), c.redis.Pipeline()
	for i, call := range calls {
		replies[i] = pipe.EvalSha(ctx, call.Script.hash, []string{call.Key}, call.Args...)
	}
	_, _ = pipe.Exec(ctx) // each reply has its own error

	// Scripts vanish on a restart or failover, and in a pipeline nothing reloads them.
	for i, call := range calls {
		if redis.HasErrorPrefix(replies[i].Err(), "NOSCRIPT") {
			replies[i] = pipe.Eval(ctx, call.Script.source, []string{call.Key}, call.Args...)
		}
	}
	_, _ = pipe.Exec(ctx)
	for i, call := range calls {
		if call.Reply, call.Err = replies[i].Text(); call.Err != nil {
			call.Faulty = faulty(call.Err)
		}
	}
}

func faulty(err error) bool {
	_, refused := errors.AsType[redis.Error](err)
	return refused && (redis.HasErrorPrefix(err, "WRONGTYPE") || strings.HasPrefix(err.Error(), "ERR ") && strings.Contains(err.Error(), "script"))
}

func (c client) Publish(ctx context.Context, channel string, payloads [][]byte) {
	pipe := c.redis.Pipeline()
	for _, payload := range payloads {
		pipe.Publish(ctx, channel, payload)
	}
	_, _ = pipe.Exec(ctx)
}

func (c client) Subscribe(ctx context.Context, channel string, subscribed func(), hear func(string)) {
	sub := c.redis.Subscribe(ctx, channel)
	defer context.AfterFunc(ctx, func() { _ = sub.Close() })()
	for received := range sub.ChannelWithSubscriptions(redis.WithChannelSize(4096)) {
		if message, ok := received.(*redis.Message); ok {
			hear(message.Payload)
		} else {
			subscribed()
		}
	}
}

func (c client) Ping(ctx context.Context) error { return c.redis.Ping(ctx).Err() }

func (c client) Close() error { return c.redis.Close() }

func init() { redis.SetLogger(quiet{}) }

// quiet drops go-redis's own log, which would repeat every failed dial on standard error.
type quiet struct{}

func (quiet) Printf(context.Context, string, ...any) {}
