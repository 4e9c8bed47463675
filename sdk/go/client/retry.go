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
		if !retryable(err) || failures == attempts || retryAfter > maxPause {
			return body, err
		}
		if err := sleep(ctx, backoff(failures, retryAfter)); err != nil {
			return nil, err
		}
	}
}

// retryable reports whether a retry may succeed.
func retryable(err error) bool {
	if _, ok := errors.AsType[*Unreachable](err); ok {
		_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
		return !badCertificate
	}
	code := CodeOf(err)
	return code == wire.Unavailable || code == wire.RateLimited
}

// backoff is exponential, with jitter so that many clients do not retry at once.
func backoff(failures int, retryAfter time.Duration) time.Duration {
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
