package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// restorePoll is how often a running restore is asked about.
const restorePoll = time.Second

// Restore puts a sleeping proxy back to the end of one of its collections, and waits for as long as that takes.
// It is begun once, since a repeat would name another collection to undo it with. If ctx ends, the restore goes on.
func (c *Client) Restore(ctx context.Context, proxy, collectionID string) (wire.Restored, error) {
	return c.RestoreWithProgress(ctx, proxy, collectionID, func(wire.Restored) {})
}

// RestoreWithProgress is Restore, and calls progress about once a second while it runs.
func (c *Client) RestoreWithProgress(
	ctx context.Context, proxy, collectionID string, progress func(wire.Restored),
) (wire.Restored, error) {
	status, err := fetchOnce[wire.Restored](ctx, c, request{
		method: http.MethodPost, path: route("proxies", proxy, "restore"),
		body: wire.Restore{CollectionID: collectionID}, async: true,
	})
	for err == nil && status.State == wire.RestoreRunning {
		progress(status)
		status, err = c.pollRestore(ctx, status)
	}
	if err == nil && status.State == wire.RestoreFailed {
		err = errors.New(status.Detail)
	}
	return status, err
}

func (c *Client) pollRestore(ctx context.Context, was wire.Restored) (wire.Restored, error) {
	if err := sleep(ctx, restorePoll); err != nil {
		return was, err
	}
	switch latest, err := c.LatestRestore(ctx, was.ProxyID); {
	case err != nil:
		return was, fmt.Errorf("the restore may still go on, but asking about it failed: %w", err)
	case latest.ID != was.ID:
		return was, errors.New("another restore of this world has begun since; " +
			"the audit log shows whether this one was done")
	default:
		return latest, nil
	}
}

// LatestRestore says how far a proxy's latest restore is, or how it ended.
func (c *Client) LatestRestore(ctx context.Context, proxy string) (wire.Restored, error) {
	return get[wire.Restored](ctx, c, "proxies", proxy, "restore")
}
