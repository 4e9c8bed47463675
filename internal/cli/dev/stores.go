package dev

import (
	"context"
	"errors"
	"log/slog"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/worldtree/worldtree/internal/infra/localdb"
)

// stores are the PostgreSQL and the Redis that the environment names, or else the folder's own.
type stores struct {
	databaseURL, redisURL string

	postgres *localdb.Postgres
	redis    *localdb.Redis
}

func (s *stores) start(ctx context.Context, data *folder, log *slog.Logger) error {
	s.databaseURL, s.redisURL = os.Getenv("WORLDTREE_DATABASE_URL"), os.Getenv("WORLDTREE_REDIS_URL")
	var both errgroup.Group
	both.Go(func() (err error) {
		dir := data.path("postgres")
		if s.databaseURL != "" {
			return reap(dir)
		}
		if s.postgres, err = localdb.StartPostgres(ctx, localdb.PostgresOptions{Dir: dir, Log: log}); err == nil {
			s.databaseURL = s.postgres.URL()
		}
		return err
	})
	both.Go(func() (err error) {
		dir := data.path("redis")
		if s.redisURL != "" {
			return reap(dir)
		}
		if s.redis, err = localdb.StartRedis(ctx, dir); err == nil {
			s.redisURL = s.redis.URL()
		}
		return err
	})
	return both.Wait()
}

// reap stops a server that a killed run left, and that this run has no use for.
func reap(dir string) error {
	if !localdb.Holds(dir) {
		return nil
	}
	return localdb.Reap(dir)
}

func (s *stores) stop() (err error) {
	if s.redis != nil {
		err = s.redis.Stop()
	}
	if s.postgres != nil {
		err = errors.Join(err, s.postgres.Stop())
	}
	return err
}

// describe leaves the URLs out, since they hold passwords.
func (s *stores) describe() string {
	postgres, redis := "its own PostgreSQL", "its own Redis"
	if s.postgres == nil {
		postgres = "the PostgreSQL of WORLDTREE_DATABASE_URL"
	}
	if s.redis == nil {
		redis = "the Redis of WORLDTREE_REDIS_URL"
	} else if s.redis.InProcess() {
		redis = "a built-in stand-in for Redis (install redis-server for the real one)"
	}
	return postgres + " and " + redis
}
