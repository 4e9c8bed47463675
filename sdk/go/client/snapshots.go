package client

import (
	"context"
	"crypto/rand"
	"iter"
	"net/http"
	"time"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Storage says how large a proxy is, and where it stands in its history.
func (c *Client) Storage(ctx context.Context, proxy string) (wire.Storage, error) {
	return get[wire.Storage](ctx, c, "proxies", proxy, "storage")
}

// Snapshots lists a proxy's kept snapshots. Each is restored and copied as a collection is.
func (c *Client) Snapshots(ctx context.Context, proxy string) iter.Seq2[wire.Collection, error] {
	return all[wire.Collection](ctx, c, route("proxies", proxy, "snapshots"), unfiltered)
}

// KeepSnapshot keeps a proxy as it is now, or as a run left it, under a name.
func (c *Client) KeepSnapshot(ctx context.Context, proxy string, n wire.NewSnapshot) (wire.Collection, error) {
	return fetchOnce[wire.Collection](ctx, c, request{
		method: http.MethodPost, path: route("proxies", proxy, "snapshots"), body: n, wait: longWork,
	})
}

// DeleteSnapshot deletes a kept snapshot.
func (c *Client) DeleteSnapshot(ctx context.Context, proxy, id string) error {
	return c.do(ctx, request{method: http.MethodDelete, path: route("proxies", proxy, "snapshots", id), wait: longWork})
}

// CopyProxy makes a private proxy from one of another's collections: once, even if the call is repeated.
func (c *Client) CopyProxy(ctx context.Context, proxy string, n wire.NewCopy) (wire.Proxy, error) {
	return fetch[wire.Proxy](ctx, c, request{
		method: http.MethodPost, path: route("proxies", proxy, "copy"), body: n, key: rand.Text(), wait: longWork,
	})
}

// longWork is allowed to a call whose time grows with a world's saves.
const longWork = 10 * time.Minute
