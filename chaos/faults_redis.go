//go:build unix

package main

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/worldtree/worldtree/chaos/record"
)

func (s injector) emptyRedis() (err error) {
	s.redisInUse.Lock()
	defer s.redisInUse.Unlock()
	for range 3 {
		s.wait(200*time.Millisecond, time.Second)
		err = errors.Join(err, s.tellRedis(s.ctx, "FLUSHALL"))
	}
	return err
}

func (s injector) restartRedis() error {
	s.redisInUse.Lock()
	defer s.redisInUse.Unlock()
	err := s.redis.Stop()
	s.wait(time.Second, 3*time.Second)
	return errors.Join(err, s.redis.Start(s.ctx))
}

// staleRedis is a failover to a copy that has fallen behind: a new server, with what the old one had some seconds ago.
func (s injector) staleRedis() error {
	s.redisInUse.Lock()
	defer s.redisInUse.Unlock()
	err := s.tellRedis(s.ctx, "SAVE")
	s.wait(2*time.Second, 6*time.Second)
	return errors.Join(err, s.redis.Stop(), s.redis.Start(s.ctx), os.Remove(filepath.Join(s.dir, "redis", "dump.rdb")))
}

// loseKeys deletes some of the keys, as an eviction policy may: first few, and then more.
func (s injector) loseKeys() error {
	s.redisInUse.Lock()
	defer s.redisInUse.Unlock()
	for _, share := range []float64{0.1, 0.2, 0.4} {
		s.wait(500*time.Millisecond, 1500*time.Millisecond)
		keys, err := s.redisKeys(s.ctx)
		if err != nil {
			return err
		}
		lost := slices.DeleteFunc(slices.Sorted(maps.Keys(keys)), func(string) bool {
			return s.random.Float64() >= share
		})
		if len(lost) == 0 {
			continue
		}
		names := strings.Join(lost, " ")
		s.log.Note(record.Entry{Kind: record.Fault, Value: s.name, Detail: names})
		if err := s.tellRedis(s.ctx, "DEL "+names); err != nil {
			return err
		}
	}
	return nil
}
