// Package redis is the connection to Redis.
//
// No type of go-redis may show in what this package exports: the compiler builds thousands of
// wrappers for its client in every package that can see it, which takes seconds each time.
package redis

import (
	"context"
	"crypto/sha1"
	"encoding/hex"
)

// Client is all that worldtree asks of Redis.
type Client interface {
	// Run runs the calls in one round trip, and sets each one's Reply or Err.
	Run(ctx context.Context, calls []*Call)
	// Publish sends the payloads in one round trip. They may be lost.
	Publish(ctx context.Context, channel string, payloads [][]byte)
	// Subscribe calls hear for each payload until ctx ends, and subscribed each time it (re)subscribes.
	Subscribe(ctx context.Context, channel string, subscribed func(), hear func(payload string))
	// Ping checks that Redis, or at least one master of a cluster, can be written to.
	Ping(ctx context.Context) error
	// Subscribers counts the connections that listen on a channel, at every primary.
	Subscribers(ctx context.Context, channel string) (int64, error)
	// Purge deletes the keys that start with a prefix, which must hold no pattern, from every primary.
	Purge(ctx context.Context, prefix string) error
	Close() error
}

// Script is a Lua script that returns a string. It may be run twice for one call.
type Script struct{ source, hash string }

// NewScript prepares a script.
func NewScript(source string) *Script {
	sum := sha1.Sum([]byte(source))
	return &Script{source, hex.EncodeToString(sum[:])}
}

// Call is one run of a script.
type Call struct {
	Script *Script
	// Keys must share a hash tag.
	Keys []string
	Args []any

	Reply string
	Err   error
	// Faulty says that Err is a fault in the script, and not a Redis that cannot serve just now.
	Faulty bool
}
