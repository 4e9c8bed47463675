//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"time"

	"github.com/worldtree/worldtree/chaos/game"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// leftoverRows finds what is still under way, or belongs to nothing. A back-off is kept for a minute on purpose.
const leftoverRows = `
SELECT id::text, 'a collection is ' || state FROM game_server_collections WHERE state IN ('starting', 'stopping')
UNION ALL SELECT id::text, 'an instance is ' || state FROM game_server_instances WHERE state IN ('starting', 'draining')
UNION ALL SELECT id::text, 'a container with no instance is ' || state FROM game_server_containers c
	WHERE state <> 'gone'
		AND NOT EXISTS (SELECT FROM game_server_instances WHERE container_id = c.id AND ended_at IS NULL)
UNION ALL SELECT i.id::text, 'a visit is open in an instance that is ' || i.state
	FROM visits v JOIN game_server_instances i ON i.id = v.instance_id
	WHERE v.closed_at IS NULL AND i.ended_at IS NOT NULL
UNION ALL SELECT i.id::text, 'a gateway relays to an instance that is ' || i.state FROM gateway_connections c
	JOIN gateways g ON g.id = c.gateway_id JOIN game_server_instances i ON i.id = c.instance_id
	WHERE g.state <> 'failed' AND i.ended_at IS NOT NULL
UNION ALL SELECT proxy_id::text, 'a sleeping proxy is on the agenda' FROM agenda a
	WHERE backoff = '{}' AND due_at > now() + interval '10 seconds'
	AND NOT EXISTS (SELECT FROM game_server_collections WHERE proxy_id = a.proxy_id AND state <> 'archived')`

// running is a game, as its process describes it.
type running struct {
	game.Card
	game.Answer
}

// audit compares the API, PostgreSQL and Redis with what the game processes say. The last fault ended at since.
func (c *crowd) audit(ctx context.Context, since time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	rows, err := c.pairs(ctx, leftoverRows)
	for id, what := range rows {
		err = errors.Join(err, fmt.Errorf("%s (%s)", what, id))
	}
	if err = errors.Join(err, c.unserved(since), c.auditReplicas(ctx), c.auditGateways(ctx)); err != nil {
		return err
	}
	cards, games := game.Running(c.records()), map[string]running{}
	for _, card := range cards {
		state, err := card.Tell(game.Who)
		if _, twice := games[card.Instance]; twice || err != nil {
			return fmt.Errorf("process %d of instance %s does not answer, or is not its only one",
				card.PID, card.Instance)
		}
		if !state.Unanswered.IsZero() && state.Unanswered.Before(since) {
			return fmt.Errorf("instance %s still waits for an answer from the manager", card.Instance)
		}
		games[card.Instance] = running{card, state}
	}
	instances, err := client.Collect(c.admin.Instances(ctx, client.Filter{State: wire.Ready}), 0)
	if err != nil {
		return err
	}
	proxies, err := client.Collect(c.admin.Proxies(ctx, client.ProxyFilter{All: true}), 0)
	if err != nil {
		return err
	}
	awake := map[string]bool{}
	for _, p := range proxies {
		awake[p.ID] = p.CollectionID != nil
		if awake[p.ID] {
			if _, err := c.admin.Queues(ctx, p.ID); err != nil {
				return fmt.Errorf("the queues of proxy %s cannot be read: %w", p.ID, err)
			}
		}
	}
	keys, err := c.redisKeys(ctx)
	if err != nil {
		return err
	}
	return errors.Join(
		auditCounts(proxies, instances, games), auditKeys(keys, awake, games),
		c.auditFull(instances, keys), c.auditServers(ctx, cards),
	)
}

// unserved names the bots that are neither idle nor newly told that their world is full.
func (c *crowd) unserved(since time.Time) (err error) {
	for _, b := range c.bots {
		if doing := b.doing.Load(); doing != idle && (doing != toldFull || b.answered.Load() < since.UnixNano()) {
			err = errors.Join(err, fmt.Errorf("%s is %s", b.name, doing))
		}
	}
	return err
}

// auditFull names the bots that are told that an area is full although it is not.
// One who named no zone may be waiting for either.
func (c *crowd) auditFull(instances []wire.Instance, keys map[string]redisKey) (err error) {
	seats, free := seatsIn(keys), map[destination]int{}
	for _, i := range instances {
		free[destination{i.ProxyID, i.Zone}] += max(i.MaxPlayers-len(seats[i.ID]), 0)
	}
	full := func(proxy, zone string) bool {
		n, runs := free[destination{proxy, zone}]
		return runs && n == 0
	}
	for _, b := range c.bots {
		switch p := b.wants.Load(); {
		case p == nil || b.doing.Load() != toldFull || p.zone == "crypt" || full(p.proxy, p.zone):
		case p.zone == "" && (full(p.proxy, "town") || full(p.proxy, "fields")):
		default:
			err = errors.Join(err, fmt.Errorf("%s is told that zone %q of proxy %s is full, but it has room",
				b.name, p.zone, p.proxy))
		}
	}
	return err
}

// auditReplicas expects each replica to be ready, and to take a write.
// Removing a server that never registered is one that changes nothing.
func (r *rig) auditReplicas(ctx context.Context) error {
	for _, p := range r.replicas {
		if err := client.New("http://"+p.address, "").Ready(ctx); err != nil {
			return fmt.Errorf("%s is not ready: %w", p.name, err)
		}
		response, err := r.request(ctx, http.MethodDelete, p, "/registry/servers/127.0.0.1:1", auth.Admin)
		if err != nil {
			return err
		}
		response.Body.Close()
		if response.StatusCode != http.StatusNoContent {
			return fmt.Errorf("%s says that it is ready, but answers a write with %s", p.name, response.Status)
		}
	}
	return nil
}

// request calls one replica, past the balancer.
func (r *rig) request(
	ctx context.Context, method string, p *replica, path string, role auth.Role,
) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+p.address+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+r.token(role, "chaos"))
	return http.DefaultClient.Do(request)
}

func auditCounts(proxies []wire.Proxy, instances []wire.Instance, games map[string]running) (err error) {
	unclaimed, players := maps.Clone(games), map[string]int{}
	for _, i := range instances {
		if g, runs := games[i.ID]; !runs || len(g.Players) != i.Players {
			err = errors.Join(err, fmt.Errorf("instance %s counts %d players, but its process (running: %t) has %v",
				i.ID, i.Players, runs, g.Players))
		}
		players[i.ProxyID] += i.Players
		delete(unclaimed, i.ID)
	}
	for id := range unclaimed {
		err = errors.Join(err, fmt.Errorf("the process of instance %s is left over", id))
	}
	for _, p := range proxies {
		if p.Players != players[p.ID] {
			err = errors.Join(err, fmt.Errorf("proxy %s counts %d players, but has %d", p.ID, p.Players, players[p.ID]))
		}
	}
	return err
}
