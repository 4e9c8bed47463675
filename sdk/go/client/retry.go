package client

import (
	"context"
	"crypto/tls"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	attempts   = 4
	firstPause = 100 * time.Millisecond
	maxPause   = 5 * time.Second
)

// repeat sends a request until it is answered for good, or has been tried enough.
func (c *Client) repeat(ctx context.Context, r request) ([]byte, error) {
	for failures := 1; ; failures++ {
		body, retryAfter, err := c.send(ctx, r)
		if !passing(err) || failures == attempts || retryAfter > maxPause {
			return body, err
		}
		if err := sleep(ctx, pause(failures, retryAfter)); err != nil {
			return nil, err
		}
	}
}

// passing reports whether err may go away by itself.
func passing(err error) bool {
	if _, ok := errors.AsType[*Unreachable](err); ok {
		_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
		return !badCertificate
	}
	code := CodeOf(err)
	return code == wire.Unavailable || code == wire.RateLimited
}

// pause grows with the failures, and is spread so that a crowd does not come back as one.
func pause(failures int, retryAfter time.Duration) time.Duration {
	least := max(min(firstPause<<min(failures-1, 10), maxPause), retryAfter)
	return least + rand.N(min(least, maxPause)/2)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
