package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	sampleTime = time.Second
	perSecond  = "%.0f/s"
	joinsName  = "joins a second, over 100 shards"
)

// sharded is a profile whose shards all run, and never fill. Past the soft cap, joins rotate among them.
func sharded(name string, shards int) string {
	return fmt.Sprintf("  - {name: %s, build: game, seat_hold: 1h, "+
		"zones: [{name: field, max_players: 100000, soft_cap: 1, min_shards: %d, max_shards: %[2]d}]}\n",
		name, shards)
}

func seated(status int, body []byte) bool {
	return status == http.StatusOK && bytes.Contains(body, []byte(`"ticket":"`))
}

// joiners are players who have never been seen, each with a token of their own, who join the worlds in turn.
func (m *manager) joiners(worlds []string, body string) *target {
	var tokens, paths []string
	for _, id := range worlds {
		paths = append(paths, "/v1/proxies/"+id+"/join")
	}
	t, first := &target{address: strings.TrimPrefix(m.url, "http://"), good: seated}, 0
	t.request = func(to []byte, n int) []byte { return post(to, paths[n%len(paths)], tokens[n-first], body) }
	t.supply = func(end int) error {
		first = int(t.sent.Load())
		tokens = make([]string, end-first)
		return inParallel(len(tokens), func(n int) (err error) {
			tokens[n], err = m.tokens.Mint(auth.Player, fmt.Sprint("player-", first+n), time.Hour)
			return err
		})
	}
	return t
}

// atLeast is the row of a rate that must reach a multiple of its baseline's.
func atLeast(name string, measured samples, times float64, baseline samples, against string) result {
	return result{
		name: name, format: perSecond, rate: true, measured: measured, baseline: baseline, against: against,
		target: fmt.Sprintf("ratio >= %g", times), met: measured.p50() >= times*baseline.p50(),
	}
}

// joins measures joins to ten running worlds of ten shards each, alternating with the floor.
//
// It sends joins over 64 connections, and the games are links that the bench holds. Past a soft cap of 1, each join
// goes to another shard. There are nine samples of a second. The p99 is of joins on a schedule at half that rate. The
// floor is Echo, one HS256 check and one Redis script of three operations, as a process of its own. shards, password
// and queue load the manager in the same way.
//
// Why the rate misses its target: of the two cores the manager takes 43 %, Redis 28 % and the load 13 %. Of the
// manager's part, HTTP is 35 %, JSON 18 %, the token 12 % and collecting garbage 8 %. Redis makes some 13 calls for a
// join, where the floor makes 3. To try: a reply that has the offer as JSON and not as a string of it, and what previous
// names.
//
// Why the p99 can miss its target: at half the load few joins share a script, so each costs nearly twice as much, and
// three busy processes wait for two cores. Try a third core; making calls wait for a batch does not help.
func joins(ctx context.Context, r *rig) ([]result, error) {
	a, worlds, err := r.hundredShards(ctx)
	if err != nil {
		return nil, err
	}
	ours, floor := a.joiners(worlds, ""), a.joiners(worlds, "")
	if floor.address, err = r.floor(ctx, a.manager); err != nil {
		return nil, err
	}
	rates, floorRates, err := alternate(r.rounds(9, 3), ours.rate(sampleTime), floor.rate(sampleTime))
	if err != nil {
		return nil, a.Explain(err)
	}

	half := rates.p50() / 2
	var times, floorTimes samples
	for range r.rounds(5, 2) {
		theirs, floorErr := floor.drive(int(half), half)
		mine, err := ours.drive(int(half), half)
		if err := errors.Join(err, floorErr); err != nil {
			return nil, a.Explain(err)
		}
		times, floorTimes = append(times, mine.millis...), append(floorTimes, theirs.millis...)
	}
	rows := []result{atLeast(joinsName, rates, 1, floorRates, "the floor"), {
		name: fmt.Sprintf("a join at half that load, %.0f/s", half), format: "%.2f ms",
		measured: times, baseline: floorTimes, against: "the floor at that load",
		tail: true, target: "p99 <= 2 x baseline's", met: times.p99() <= 2*floorTimes.p99(),
	}}
	for _, other := range [][2]string{{pipelined, "a floor that pipelines"}, {nothing, "Echo answering a constant"}} {
		theirs := a.joiners(other[:1], "")
		theirs.address = floor.address
		rates, theirRates, err := alternate(r.rounds(3, 1), ours.rate(sampleTime), theirs.rate(sampleTime))
		if err != nil {
			return nil, a.Explain(err)
		}
		rows = append(rows, result{
			name: joinsName, format: perSecond, rate: true, measured: rates, baseline: theirRates, against: other[1],
		})
	}
	return rows, nil
}

// peerJoins has worlds of its own, since the peer too starts from empty rooms.
//
// The peer is Colyseus 0.18 (bench/peer): one process with NODE_ENV=production and rooms of 40, which checks the same
// token in onAuth. After 14,400 calls of warm-up, each of three samples starts from 1,000 fresh rooms, or from none
// for joinOrCreate. Its clock stops at the last call, so that calls which sleep before a retry do not understate it.
// joinOrCreate on Redis stalls for seconds at a time, so its samples are of 8,000 calls. Those agree with ten seconds
// of wrk (780 to 1,110 a second), whereas bursts of 2,000 calls give anything from 500 to 2,500.
//
// These are figures with no target, since a join here is only a ticket. Colyseus is one thread, and so hardly competes with its load.
func peerJoins(ctx context.Context, r *rig) ([]result, error) {
	a, worlds, err := r.hundredShards(ctx)
	if err != nil {
		return nil, err
	}
	return r.againstPeer(ctx, joinsName, a.joiners(worlds, "").rate(sampleTime))
}

func (r *rig) hundredShards(ctx context.Context) (*arena, []string, error) {
	a, err := r.arena(ctx, "profiles:\n"+sharded("ten", 10))
	if err != nil {
		return nil, nil, err
	}
	worlds, err := a.run(ctx, wire.NewProxy{Profile: "ten"}, 10, 10)
	return a, worlds, err
}

// shards compares one world of 1,000 shards with one of 10. Each has a manager of its own.
func shards(ctx context.Context, r *rig) ([]result, error) {
	var probes [2]probe
	for n, count := range []int{1000, 10} {
		a, err := r.arena(ctx, "profiles:\n"+sharded("world", count))
		if err != nil {
			return nil, err
		}
		worlds, err := a.run(ctx, wire.NewProxy{Profile: "world"}, 1, count)
		if err != nil {
			return nil, err
		}
		probes[n] = a.joiners(worlds, "").rate(sampleTime)
	}
	many, few, err := alternate(r.rounds(7, 3), probes[0], probes[1])
	return []result{atLeast("joins to one world of 1,000 shards", many, 0.8, few, "one of 10")}, err
}

// password compares joins that give the right password with public ones.
func password(ctx context.Context, r *rig) ([]result, error) {
	a, err := r.arena(ctx, "profiles:\n"+sharded("ten", 10))
	if err != nil {
		return nil, err
	}
	locked, lockedErr := a.run(ctx, wire.NewProxy{Profile: "ten", Password: "swordfish"}, 5, 10)
	open, err := a.run(ctx, wire.NewProxy{Profile: "ten"}, 5, 10)
	if err := errors.Join(err, lockedErr); err != nil {
		return nil, err
	}
	with, without, err := alternate(r.rounds(7, 3),
		a.joiners(locked, `{"password":"swordfish"}`).rate(sampleTime), a.joiners(open, "").rate(sampleTime))
	return []result{atLeast("joins with the right password", with, 0.8, without, "public joins")}, err
}

// queue compares the polls of 10,000 players who wait for a full world with those of 100. At full load,
// the time per poll is its whole cost, with whatever it causes in the background.
func queue(ctx context.Context, r *rig) ([]result, error) {
	var probes [2]probe
	for n, waiting := range []int{10_000, 100} {
		a, err := r.arena(ctx, "profiles: [{name: full, build: game, seat_hold: 1h, "+
			"zones: [{name: field, max_players: 1, min_shards: 1}]}]")
		if err != nil {
			return nil, err
		}
		worlds, err := a.run(ctx, wire.NewProxy{Profile: "full"}, 1, 1)
		if err == nil {
			_, err = a.join(ctx, worlds[0], "")
		}
		polls := a.joiners(worlds, "")
		if err := errors.Join(err, polls.supply(waiting)); err != nil {
			return nil, err
		}
		request := polls.request
		polls.supply, polls.request = nil, func(to []byte, n int) []byte { return request(to, n%waiting) }
		polls.good = func(status int, body []byte) bool {
			return status == http.StatusAccepted && bytes.Contains(body, []byte(`"position":`))
		}
		if _, err := polls.drive(waiting, 0); err != nil {
			return nil, a.Explain(err)
		}
		probes[n] = func() (float64, error) {
			b, err := polls.drive(10_000, 0)
			lines, linesErr := a.admin.Queues(ctx, worlds[0])
			if err = errors.Join(err, linesErr); err == nil && (len(lines) != 1 || lines[0].Players != waiting) {
				err = fmt.Errorf("%d should wait, but the queue is %v", waiting, lines)
			}
			return 1e6 / b.perSecond, err
		}
	}
	long, short, err := alternate(r.rounds(5, 2), probes[0], probes[1])
	return []result{{
		name: "a poll with 10,000 queued", format: "%.0f µs", measured: long, baseline: short, against: "with 100",
		target: "ratio <= 2", met: long.p50() <= 2*short.p50(),
	}}, err
}
