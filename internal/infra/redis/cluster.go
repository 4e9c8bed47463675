package redis

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"
)

const (
	// A master with a twentieth of the slots is all but sure to hold one of so many keys.
	probeKeys = 256
	// A silent master must leave the probe time to report that the others serve.
	masterTimeout = 1500 * time.Millisecond
)

var errMasterDown = errors.New("the last probe of this world's cluster node failed")

// cluster is a Redis Cluster. A master that is unreachable fails the calls for its own slots, and no others.
type cluster struct {
	redis *goredis.ClusterClient
	watch func(address string, err error)

	mu   sync.Mutex
	down map[string]error // by address; replaced, never changed
}

func (c *cluster) downMasters() map[string]error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.down
}

// node returns a master that serves. What is published on one node is heard on all.
func (c *cluster) node(ctx context.Context) (*goredis.Client, error) {
	down := c.downMasters()
	for i := range probeKeys {
		node, err := c.redis.MasterForKey(ctx, probeKey+strconv.Itoa(i))
		if err != nil || down[node.Options().Addr] == nil {
			return node, err
		}
	}
	return nil, errMasterDown
}

func (c *cluster) run(ctx context.Context, calls []*Call) {
	if down := c.downMasters(); len(down) > 0 {
		calls = slices.DeleteFunc(slices.Clone(calls), func(call *Call) bool {
			node, err := c.redis.MasterForKey(ctx, call.Keys[0])
			if err == nil && down[node.Options().Addr] != nil {
				err = errMasterDown
			}
			call.Err = err
			return err != nil
		})
	}
	evaluate(ctx, c.redis.Pipeline(), calls, wholeSlot)
}

// wholeSlot declares one more key, in the same slot, that never exists. While the slot is being
// moved, Redis then refuses the script with TRYAGAIN. Otherwise it would run on the new node with
// only some of its keys, and write others whose arrival then halts the move with BUSYKEY.
func wholeSlot(call *Call) []string {
	first := call.Keys[0]
	if !strings.Contains(first, "}") {
		first = "{" + first + "}"
	}
	return append(slices.Clip(call.Keys), first+"~")
}

// probe fails only if no master can be written to.
func (c *cluster) probe(ctx context.Context) error {
	keys := map[*goredis.Client]string{}
	for i := range probeKeys {
		key := probeKey + strconv.Itoa(i)
		node, err := c.redis.MasterForKey(ctx, key)
		if err != nil {
			c.redis.ReloadState(ctx)
			return err
		}
		keys[node] = key
	}
	ctx, cancel := context.WithTimeout(ctx, masterTimeout)
	defer cancel()
	var wg sync.WaitGroup
	var mu sync.Mutex
	down := map[string]error{}
	for node, key := range keys {
		wg.Go(func() {
			err := writable(ctx, node, key)
			if err != nil {
				c.redis.ReloadState(ctx) // in the background; no redirection comes from a dead master
			}
			if err != nil && !mentions(err, "MOVED ", "ASK ") {
				mu.Lock()
				defer mu.Unlock()
				down[node.Options().Addr] = err
			}
		})
	}
	wg.Wait()
	c.record(down)
	if len(down) == len(keys) {
		return down[slices.Min(slices.Collect(maps.Keys(down)))]
	}
	return nil
}

func (c *cluster) record(down map[string]error) {
	c.mu.Lock()
	before := c.down
	c.down = down
	c.mu.Unlock()
	for address, err := range down {
		if before[address] == nil {
			c.watch(address, err)
		}
	}
	for address := range before {
		if down[address] == nil {
			c.watch(address, nil)
		}
	}
}

func (c *cluster) Close() error { return c.redis.Close() }
