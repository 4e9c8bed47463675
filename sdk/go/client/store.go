package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Store says where chunks are.
func (c *Client) Store(ctx context.Context) (wire.Store, error) {
	return fetch[wire.Store](ctx, c, request{method: http.MethodGet, path: route("store"), wait: longWork})
}

// MoveChunks moves every chunk to the manager's saves.store. It returns the sums, which progress also gets as they grow.
func (c *Client) MoveChunks(ctx context.Context, progress func(wire.StoreStep)) (wire.StoreStep, error) {
	return c.stepThrough(ctx, route("store", "move"), progress)
}

// VerifyChunks reads and checks every chunk of a proxy and its history, with progress as in MoveChunks.
func (c *Client) VerifyChunks(ctx context.Context, proxy string, progress func(wire.StoreStep)) (wire.StoreStep, error) {
	return c.stepThrough(ctx, route("proxies", proxy, "verify"), progress)
}

func (c *Client) stepThrough(ctx context.Context, path string, progress func(wire.StoreStep)) (sum wire.StoreStep, _ error) {
	for {
		after := url.Values{"after": {strconv.FormatInt(sum.Next, 10)}}
		step, err := fetch[wire.StoreStep](ctx, c, request{method: http.MethodPost, path: path, query: after, wait: longWork})
		if err != nil {
			return sum, err
		}
		sum = wire.StoreStep{
			Chunks: sum.Chunks + step.Chunks, Size: sum.Size + step.Size, Damaged: sum.Damaged + step.Damaged, Next: step.Next,
		}
		if sum.Next == 0 {
			return sum, nil
		} else if progress != nil {
			progress(sum)
		}
	}
}
