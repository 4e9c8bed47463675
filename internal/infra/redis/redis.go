package redis

import (
	"context"
	"errors"
	"net"
	"time"

	goredis "github.com/redis/go-redis/v9"
)

const (
	probeKey = "wt:probe"
	// A subscription that has heard nothing for so long is pinged, and after as long again replaced.
	quietLimit       = 2 * time.Second
	resubscribePause = 100 * time.Millisecond
)

// deployment is what differs between one primary and a cluster.
type deployment interface {
	run(ctx context.Context, calls []*Call)
	// node returns where to publish and subscribe.
	node(ctx context.Context) (*goredis.Client, error)
	probe(ctx context.Context) error
	Close() error
}

type client struct {
	deployment
	target *target
}

// Connect returns a client for the URL of a server, a cluster or some sentinels. It does not dial yet.
func Connect(url string) (Client, error) { return ConnectWatching(url, func(string, error) {}) }

// ConnectWatching is Connect with a function that Ping calls when one master of a cluster
// becomes unreachable, and with a nil error when it is back or has been replaced.
func ConnectWatching(url string, watch func(address string, err error)) (Client, error) {
	t, err := parse(url)
	if err != nil {
		return nil, err
	}
	if t.kind != kindCluster {
		return client{&server{target: t, redis: t.openServer()}, t}, nil
	}
	return client{&cluster{redis: t.openCluster(), watch: func(address string, err error) {
		if err != nil {
			err = t.explain(err)
		}
		watch(address, err)
	}}, t}, nil
}

func (c client) Run(ctx context.Context, calls []*Call) { c.run(ctx, calls) }

func evaluate(ctx context.Context, pipe goredis.Pipeliner, calls []*Call, keys func(*Call) []string) {
	replies := make([]*goredis.Cmd, len(calls))
	for i, call := range calls {
		replies[i] = pipe.EvalSha(ctx, call.Script.hash, keys(call), call.Args...)
	}
	_, _ = pipe.Exec(ctx) // each reply has its own error

	// Scripts vanish on a restart or failover, and in a pipeline nothing reloads them.
	for i, call := range calls {
		if goredis.HasErrorPrefix(replies[i].Err(), "NOSCRIPT") {
			replies[i] = pipe.Eval(ctx, call.Script.source, keys(call), call.Args...)
		}
	}
	_, _ = pipe.Exec(ctx)
	for i, call := range calls {
		if call.Reply, call.Err = replies[i].Text(); call.Err != nil {
			call.Faulty = faulty(call.Err)
		}
	}
}

func (c client) Publish(ctx context.Context, channel string, payloads [][]byte) {
	node, err := c.node(ctx)
	if err != nil {
		return
	}
	pipe := node.Pipeline()
	for _, payload := range payloads {
		pipe.Publish(ctx, channel, payload)
	}
	_, _ = pipe.Exec(ctx)
}

func (c client) Subscribe(ctx context.Context, channel string, subscribed func(), hear func(string)) {
	for {
		if node, err := c.node(ctx); err == nil {
			listen(ctx, node.Subscribe(ctx), channel, subscribed, hear)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(resubscribePause):
		}
	}
}

// listen returns when the connection breaks or falls silent, as that to a primary whose machine has died does.
func listen(ctx context.Context, sub *goredis.PubSub, channel string, subscribed func(), hear func(string)) {
	defer sub.Close()
	defer context.AfterFunc(ctx, func() { _ = sub.Close() })()
	if sub.Subscribe(ctx, channel) != nil {
		return
	}
	for pinged := false; ; {
		received, err := sub.ReceiveTimeout(ctx, quietLimit)
		if err != nil {
			if slow, ok := errors.AsType[net.Error](err); !ok || !slow.Timeout() || pinged || sub.Ping(ctx) != nil {
				return
			}
		}
		pinged = err != nil
		switch received := received.(type) {
		case *goredis.Message:
			hear(received.Payload)
		case *goredis.Subscription:
			subscribed()
		}
	}
}

func (c client) Ping(ctx context.Context) error {
	if err := c.probe(ctx); err != nil {
		return c.target.explain(err)
	}
	return nil
}

// writable is refused wherever a write would be, and changes nothing, since the key never exists.
func writable(ctx context.Context, node *goredis.Client, key string) error {
	err := node.Do(ctx, "set", key, "", "xx").Err()
	if mentions(err, "NOPERM") { // a user who is confined to the installation's own keys
		return node.Ping(ctx).Err()
	}
	if errors.Is(err, goredis.Nil) && !mentions(err, "all sentinels") {
		return nil
	}
	return err
}

func init() { goredis.SetLogger(quiet{}) }

// quiet drops go-redis's own log, which would repeat every failed dial on standard error.
type quiet struct{}

func (quiet) Printf(context.Context, string, ...any) {}
