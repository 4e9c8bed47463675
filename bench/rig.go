package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/worldtree/worldtree/internal/infra/localdb"
	"github.com/worldtree/worldtree/internal/testkit/child"
)

// rig is what the cases share: the binary, a scratch folder, and the stores.
type rig struct {
	child.Cleanups
	binary, dir string
	quick       bool
	postgres    *localdb.Postgres
	redis       *localdb.Redis
}

// stores are the URLs of one installation's PostgreSQL and Redis.
type stores struct{ database, redis string }

func (r *rig) open(ctx context.Context) (err error) {
	if localdb.RedisProgram() == "" {
		return errors.New("figures need a real Redis; install redis-server or valkey-server")
	}
	if r.dir, err = os.MkdirTemp("", "worldtree-bench-"); err != nil {
		return err
	}
	dir := r.dir
	r.Later(func() error { return os.RemoveAll(dir) })
	if r.binary == "" {
		r.binary = filepath.Join(dir, "worldtree.exe") // Windows needs the suffix, and others do not mind it
		fmt.Fprintln(os.Stderr, "building worldtree")
		if err := child.Build(ctx, r.binary); err != nil {
			return err
		}
	}
	options := localdb.PostgresOptions{Dir: filepath.Join(dir, "postgres")}
	if r.postgres, err = localdb.StartPostgres(ctx, options); err != nil {
		return err
	}
	r.Later(r.postgres.Stop)
	return nil
}

// measure runs a case with a folder, a Redis and cleanups of its own.
func (r *rig) measure(ctx context.Context, c benchCase) (results []result, err error) {
	ctx, cancel := context.WithTimeout(ctx, caseTimeout)
	defer cancel()
	own := *r
	own.dir, own.Cleanups = filepath.Join(r.dir, c.name), child.Cleanups{}
	if err := os.Mkdir(own.dir, 0o700); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, own.Close()) }()
	if own.redis, err = localdb.StartRedis(ctx, filepath.Join(own.dir, "redis")); err != nil {
		return nil, err
	}
	own.Later(own.redis.Stop)
	return c.run(ctx, &own)
}

// rounds is how many samples to take.
func (r *rig) rounds(full, quick int) int {
	if r.quick {
		return quick
	}
	return full
}

// newStores makes an empty database, which lasts until the case ends.
// Its Redis is the case's, since keys are per installation.
func (r *rig) newStores(ctx context.Context) (stores, error) {
	u, err := url.Parse(r.postgres.URL())
	if err != nil {
		return stores{}, err
	}
	name := fmt.Sprint("bench_", time.Now().UnixNano())
	u.Path = "/" + name
	r.Later(func() error {
		return execute(context.WithoutCancel(ctx), r.postgres.URL(), "DROP DATABASE IF EXISTS "+name+" WITH (FORCE)")
	})
	return stores{u.String(), r.redis.URL()}, execute(ctx, r.postgres.URL(), "CREATE DATABASE "+name)
}

// execute runs SQL on a connection of its own.
func execute(ctx context.Context, database, sql string, args ...any) error {
	conn, err := pgx.Connect(ctx, database)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, sql, args...)
	return err
}

// queryRow reads one row, on a connection of its own.
func (s stores) queryRow(ctx context.Context, sql string, into ...any) error {
	conn, err := pgx.Connect(ctx, s.database)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return conn.QueryRow(ctx, sql).Scan(into...)
}

func listen() (*net.TCPListener, error) {
	return net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
}

func freeAddress() (*net.TCPAddr, error) {
	l, err := listen()
	if err != nil {
		return nil, err
	}
	return l.Addr().(*net.TCPAddr), l.Close()
}

// spawn runs worldtree until the case ends.
func (r *rig) spawn(env []string, args ...string) (*child.Child, error) {
	return r.spawnProgram(env, r.binary, args...)
}

func (r *rig) spawnProgram(env []string, program string, args ...string) (*child.Child, error) {
	log, err := os.CreateTemp(r.dir, "*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	c, err := child.Start(log.Name(), env, program, args...)
	if err == nil {
		r.Later(c.Stop)
	}
	return c, err
}
