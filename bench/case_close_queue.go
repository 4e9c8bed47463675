package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"
	goredis "github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/infra/redis"
	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/world"
)

// closeQueue times, by Redis's own slow log, each script that voids a long queue.
func closeQueue(ctx context.Context, r *rig) ([]result, error) {
	client, err := redis.Connect(r.redis.URL())
	if err != nil {
		return nil, err
	}
	defer client.Close()
	options, err := goredis.ParseURL(r.redis.URL())
	if err != nil {
		return nil, err
	}
	direct := goredis.NewClient(options)
	defer direct.Close()
	slowLog := direct.Do(ctx, "CONFIG", "SET", "slowlog-log-slower-than", 1000, "slowlog-max-len", 100_000)
	if err := slowLog.Err(); err != nil {
		return nil, err
	}

	var scripts [2]samples
	for n, waiting := range []int{100_000, 1_000} {
		clk := &clock.Clock{}
		s := seats.New(client, uuid.NewString(), clk, func(string) {})
		if err := errors.Join(fillQueue(ctx, s, clk, waiting), direct.Do(ctx, "SLOWLOG", "RESET").Err()); err != nil {
			return nil, err
		}
		if err := s.Revise(ctx, "proxy", seats.AccessState{Revision: 2, Access: 2}); err != nil {
			return nil, err
		}
		if lines, err := s.Queues(ctx, "proxy"); err != nil || len(lines) > 0 {
			return nil, errors.Join(err, fmt.Errorf("the queue should be empty, but is %v", lines))
		}
		log, err := direct.SlowLogGet(ctx, -1).Result()
		if err != nil {
			return nil, err
		}
		for _, entry := range log {
			if entry.Args[0] == "evalsha" || entry.Args[0] == "eval" {
				scripts[n] = append(scripts[n], millis(entry.Duration))
			}
		}
	}
	longest := scripts[0].quantile(1)
	return []result{{
		name: "the longest script in closing a world with 100,000 queued", format: "%.1f ms", against: "with 1,000",
		measured: samples{longest}, baseline: samples{scripts[1].quantile(1)}, target: "<= 50 ms", met: longest <= 50,
	}, {
		name: "each script in that", format: "%.1f ms",
		measured: scripts[0], baseline: scripts[1], against: "with 1,000",
	}}, nil
}

func fillQueue(ctx context.Context, s *seats.Seats, clk *clock.Clock, players int) error {
	zones := seats.DescribeZones(world.Profile{Zones: []world.Zone{{Name: "field", Kind: world.Area, MaxPlayers: 1}}})
	var joins errgroup.Group
	joins.SetLimit(256)
	began := clk.Now()
	for range players {
		clk.Advance(began.Sub(clk.Now())) // so that no place runs out on a slow machine
		joins.Go(func() error {
			id := uuid.NewString()
			_, err := s.Join(ctx, "proxy", &seats.Request{
				AccessState: seats.AccessState{Revision: 1}, Zones: zones, First: "field", Last: &seats.Last{},
				Claim: world.SoloClaim(id),
				Entry: seats.Entry{
					Players: []seats.Member{{ID: id, Ticket: id, Character: new("")}}, By: id, Revision: 1,
				},
			})
			return err
		})
	}
	if err := joins.Wait(); err != nil {
		return err
	}
	lines, err := s.Queues(ctx, "proxy")
	if err == nil && (len(lines) != 1 || lines[0].Players != players) {
		return fmt.Errorf("%d should wait, but the queue is %v", players, lines)
	}
	return err
}
