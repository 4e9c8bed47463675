package client

import (
	"context"
	"iter"
	"net/http"
	"time"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// History lists a proxy's collections, newest first. For its owner and admins.
func (c *Client) History(ctx context.Context, proxy string) iter.Seq2[wire.Collection, error] {
	return all[wire.Collection](ctx, c, route("proxies", proxy, "collections"), unfiltered)
}

// Collections lists the collections of all proxies. For admins.
func (c *Client) Collections(ctx context.Context, f Filter) iter.Seq2[wire.Collection, error] {
	return all[wire.Collection](ctx, c, route("collections"), f.query)
}

// Collection reads a collection, with its instances and their containers.
func (c *Client) Collection(ctx context.Context, id string) (wire.Collection, error) {
	return get[wire.Collection](ctx, c, "collections", id)
}

// Archive stops a collection, and waits up to wait for it to be archived. The answer's State says whether it is.
func (c *Client) Archive(ctx context.Context, id string, stop wire.Stop, wait time.Duration) (wire.Collection, error) {
	return fetch[wire.Collection](ctx, c, waiting(route("collections", id, "archive"), stop, wait))
}

// Instances lists instances. For admins.
func (c *Client) Instances(ctx context.Context, f Filter) iter.Seq2[wire.Instance, error] {
	return all[wire.Instance](ctx, c, route("instances"), f.query)
}

// Instance reads an instance. For admins.
func (c *Client) Instance(ctx context.Context, id string) (wire.Instance, error) {
	return get[wire.Instance](ctx, c, "instances", id)
}

// DrainInstance tells one instance to save and stop, and does not wait for it. For admins.
func (c *Client) DrainInstance(ctx context.Context, id string, stop wire.Stop) error {
	return c.do(ctx, request{method: http.MethodPost, path: route("instances", id, "drain"), body: stop})
}

// Containers lists containers. For admins.
func (c *Client) Containers(ctx context.Context, f Filter) iter.Seq2[wire.Container, error] {
	return all[wire.Container](ctx, c, route("containers"), f.query)
}

// ContainerLog reads what a container's game printed. For admins.
func (c *Client) ContainerLog(ctx context.Context, id string) (string, error) {
	body, err := c.repeat(ctx, request{method: http.MethodGet, path: route("containers", id, "log")})
	return string(body), err
}

// waiting describes a POST that the manager may hold for up to wait.
func waiting(path string, body any, wait time.Duration) request {
	r := request{method: http.MethodPost, path: path, body: body}
	if wait > 0 {
		r.wait, r.query = wait, queryOf("wait", wait.String())
	}
	return r
}
