// Package objects keeps objects that are written once, in a folder or an S3 bucket.
package objects

import (
	"context"
	"errors"
	"net/url"
	"sync"
)

// ErrLost says that the store answers, and lacks an object or a part of it.
var ErrLost = errors.New("the object is not there")

// Store is a folder or a bucket. A key has forward slashes.
type Store interface {
	// Put returns once the object is durable.
	Put(ctx context.Context, key string, data []byte) error
	// Read fills into from an offset.
	Read(ctx context.Context, key string, offset int64, into []byte) error
	// Delete also succeeds if there is no such object.
	Delete(ctx context.Context, key string) error
	Close()
}

// Open takes a config.StoreURL. It makes no call.
func Open(address string) (Store, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, err
	} else if u.Scheme == "file" {
		return openFolder(u), nil
	}
	return openBucket(u)
}

// Stores opens each store once. Its zero value is ready.
type Stores struct {
	mu   sync.Mutex
	open map[string]Store
}

// At returns the store with a URL.
func (s *Stores) At(address string) (Store, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open[address] == nil {
		store, err := Open(address)
		if err != nil {
			return nil, err
		}
		if s.open == nil {
			s.open = map[string]Store{}
		}
		s.open[address] = store
	}
	return s.open[address], nil
}

// Close ends their connections.
func (s *Stores) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, store := range s.open {
		store.Close()
	}
}
