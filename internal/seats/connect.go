package seats

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
)

// Connect returns a client for a redis:// or rediss:// URL. It does not dial yet.
func Connect(url string) (redis.UniversalClient, error) {
	options, err := redis.ParseURL(url)
	if err != nil {
		// The parser's own words may quote the password.
		return nil, errors.New("WORLDTREE_REDIS_URL is not a Redis URL; set it like redis://:password@host:6379/0")
	}
	options.ContextTimeoutEnabled = true
	// One more try covers a connection that had gone stale. More would only delay a 503.
	options.MaxRetries, options.DialerRetries, options.DialTimeout = 1, 1, time.Second
	return redis.NewClient(options), nil
}

func init() { redis.SetLogger(quiet{}) }

// quiet drops go-redis's own log, which would repeat every failed dial on standard error.
type quiet struct{}

func (quiet) Printf(context.Context, string, ...any) {}
