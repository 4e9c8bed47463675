package main

import (
	"context"
	"errors"
	"os"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/worldtree/worldtree/internal/testkit/child"
)

// parts are what an installation consists of, in the order of a usage.
var parts = [...]string{"the manager", "PostgreSQL", "Redis"}

// usage is the processor time that each part has used, by process.
type usage [len(parts)]map[int]time.Duration

// usage needs Linux.
func (a *arena) usage(ctx context.Context) (u usage, err error) {
	backends, backendsErr := a.postgresPids(ctx)
	server, serverErr := a.redisPid(ctx)
	if _, err := a.CPU(); err != nil || backendsErr != nil || serverErr != nil {
		return u, errors.Join(err, backendsErr, serverErr)
	}
	for part, pids := range [][]int{{a.Pid}, backends, {server}} {
		u[part] = map[int]time.Duration{}
		for _, pid := range pids {
			// a backend may have just ended
			if used, err := (&child.Child{Process: &os.Process{Pid: pid}}).CPU(); err == nil {
				u[part][pid] = used
			}
		}
	}
	return u, nil
}

func (u usage) since(before usage, part int) (used time.Duration) {
	for pid, now := range u[part] {
		used += now - before[part][pid]
	}
	return used
}

func (s stores) postgresPids(ctx context.Context) (pids []int, err error) {
	err = s.queryRow(ctx, "SELECT array_agg(pid) FROM pg_stat_activity WHERE pid <> pg_backend_pid()", &pids)
	return pids, err
}

func (s stores) redisPid(ctx context.Context) (int, error) {
	options, err := redis.ParseURL(s.redis)
	if err != nil {
		return 0, err
	}
	client := redis.NewClient(options)
	defer client.Close()
	info := client.InfoMap(ctx, "server")
	if info.Err() != nil {
		return 0, info.Err()
	}
	return strconv.Atoi(info.Item("Server", "process_id"))
}
