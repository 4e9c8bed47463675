package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	linkCount, watcherCount = 2000, 10_000
	rosterSize              = 40
	// idleSample is one round of heartbeats. Nine of them hold a round of pings, and more than one of passes.
	idleSample = 5 * time.Second
	busyTime   = 4 * time.Second
	// busyPlayers come and go at once.
	busyPlayers = 32
)

// sockets holds 2,000 links, each of a world of its own, and 10,000 event sockets on one manager.
//
// The games link through the Go SDK. Memory is read for 20 s, and then 32 callers join and leave one world. Then 40
// players enter each of the others, and all idle for 45 s. It needs Linux and 13,000 open files.
//
// Why the idle manager misses its target: with empty rosters it is near 10 % already. An unchanged roster is neither
// read back from PostgreSQL nor sent to Redis, and what is left is spread evenly over waking, reading sockets and
// collecting garbage. To try: one SQL call and one script for each batch of heartbeats.
func sockets(ctx context.Context, r *rig) ([]result, error) {
	if err := enoughFiles(linkCount + watcherCount + 1000); err != nil {
		return nil, err
	}
	a, err := r.arena(ctx, oneShard)
	if err != nil {
		return nil, err
	}
	empty, err := a.Megabytes()
	if err != nil {
		return nil, err
	}
	_, emptyShares, err := a.sampleIdle(ctx, 1, time.Second)
	if err != nil {
		return nil, err
	}
	var games sync.Map // *game.Server by instance
	a.play = func(ctx context.Context, assignment wire.Assignment) error {
		return linked(ctx, assignment, func(s *game.Server) { games.Store(assignment.InstanceID, s) })
	}
	public, publicErr := a.run(ctx, wire.NewProxy{Profile: "one", Public: new(true)}, 1, 1)
	var busyGame *game.Server
	for _, s := range games.Range {
		busyGame = s.(*game.Server)
	}
	others, err := a.run(ctx, wire.NewProxy{Profile: "one", Public: new(false)}, linkCount-1, 1)
	if err := errors.Join(err, publicErr); err != nil {
		return nil, err
	}
	busyID := public[0]
	watchers := make([]countWatcher, watcherCount)
	defer hangUp(watchers)
	watch := func(n int) error { return watchers[n].open(ctx, a.manager, busyID) }
	if err := inParallel(watcherCount, watch); err != nil {
		return nil, a.Explain(err)
	}

	perSocket := func(name string, sizes samples) result {
		for n := range sizes {
			sizes[n] = (sizes[n] - empty) * 1000 / (linkCount + watcherCount)
		}
		return result{
			name: name, format: "%.1f KB", measured: sizes, baseline: samples{empty * 1000},
			against: "an empty manager", net: true,
		}
	}
	sizes, _, err := a.sampleIdle(ctx, r.rounds(4, 1), idleSample)
	if err != nil {
		return nil, err
	}
	memory := perSocket("memory a socket, of 2,000 links and 10,000 watchers", sizes)
	memory.target, memory.met = "p99 <= 30 KB", memory.measured.p99() <= 30
	busy, err := a.churn(ctx, busyID, busyGame, watchers)
	if err == nil {
		_, err = a.joiners(others, "").follow(rosterSize*len(others), maxVisits, func(answer []byte) error {
			s, _ := games.Load(textOf(answer, `"instance_id":"`))
			_, err := s.(*game.Server).Admit(ctx, textOf(answer, `"ticket":"`))
			return err
		})
	}
	if err = cmp.Or(err, clock.Sleep(ctx, 2*idleSample)); err != nil {
		return nil, a.Explain(err)
	}

	sizes, shares, err := a.sampleIdle(ctx, r.rounds(9, 4), idleSample)
	if err = cmp.Or(err, a.linksHeld(ctx)); err != nil {
		return nil, a.Explain(err)
	}
	rows := append(busy, memory, perSocket("the same with rosters of 40", sizes))
	for part, name := range parts {
		row := result{
			name: "share of a core while those idle, in " + name, format: "%.1f %%",
			measured: shares[part], baseline: emptyShares[part], against: "with none",
		}
		if mean := meanOf(row.measured); part == 0 {
			row.name, row.target, row.met = fmt.Sprintf("%s (mean %.1f %%)", row.name, mean), "mean < 10 %", mean < 10
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func hangUp(watchers []countWatcher) {
	for n := range watchers {
		if conn := watchers[n].conn; conn != nil {
			_ = conn.CloseNow() // it may have dropped
		}
	}
}

func meanOf(s samples) (mean float64) {
	for _, value := range s {
		mean += value / float64(len(s))
	}
	return mean
}

// enoughFiles checks this process's limit, which the manager inherits. Go has raised it as far as it may.
func enoughFiles(need int) error {
	limits, err := os.ReadFile("/proc/self/limits")
	if err != nil {
		return fmt.Errorf("this case needs Linux's /proc: %w", err)
	}
	if found := regexp.MustCompile(`Max open files +(\d+)`).FindSubmatch(limits); found != nil {
		if most, _ := strconv.Atoi(string(found[1])); most < need {
			return fmt.Errorf("a process may open %d files, and this case needs %d; "+
				"raise the hard limit, as with `ulimit -n %[2]d`", most, need)
		}
	}
	return nil
}

// sampleIdle reads the idle manager's resident megabytes, and each part's percentage of a core.
func (a *arena) sampleIdle(
	ctx context.Context, rounds int, each time.Duration,
) (sizes samples, shares [len(parts)]samples, err error) {
	before, err := a.usage(ctx)
	for began := time.Now(); err == nil && len(sizes) < rounds; began = time.Now() {
		pauseErr := clock.Sleep(ctx, each)
		after, usageErr := a.usage(ctx)
		size, sizeErr := a.Megabytes()
		for part := range parts {
			shares[part] = append(shares[part], 100*after.since(before, part).Seconds()/time.Since(began).Seconds())
		}
		sizes, before, err = append(sizes, size), after, cmp.Or(pauseErr, usageErr, sizeErr)
	}
	return sizes, shares, err
}

// linksHeld fails unless every instance still has its first link, and its heartbeats are on record.
func (s stores) linksHeld(ctx context.Context) error {
	return execute(ctx, s.database, fmt.Sprintf(`DO $$ BEGIN
		IF (SELECT count(*) FROM game_server_instances
			WHERE state = 'ready' AND linked AND link = 1 AND seen_at > now() - interval '10 seconds') <> %d
		THEN RAISE 'a link was lost, or its heartbeats were'; END IF; END $$`, linkCount))
}

// countWatcher is a player's event socket. Like a browser's, it answers pings and sends none.
type countWatcher struct {
	conn            *websocket.Conn
	events, players atomic.Int32
}

func (w *countWatcher) open(ctx context.Context, m *manager, proxyID string) error {
	token, err := m.tokens.Mint(auth.Player, rand.Text(), time.Hour)
	if err != nil {
		return err
	}
	options := &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + token}}}
	w.conn, _, err = websocket.Dial(ctx, m.url+"/v1/events", options) //nolint:bodyclose // the socket owns it
	if err != nil {
		return err
	}
	if _, _, err := w.conn.Read(ctx); err != nil { // hello
		return err
	}
	go func() {
		for { // one that drops never hears the last count, which fails the case
			var event struct {
				Proxy struct {
					ID      string
					Players int32
				}
			}
			_, frame, err := w.conn.Read(context.Background())
			if err != nil || json.Unmarshal(frame, &event) != nil {
				return
			}
			if event.Proxy.ID == proxyID {
				w.events.Add(1)
				w.players.Store(event.Proxy.Players)
			}
		}
	}()
	return nil
}

// churn has players come and go in one world, and waits until every watcher has heard how many stayed.
func (a *arena) churn(
	ctx context.Context, proxyID string, server *game.Server, watchers []countWatcher,
) ([]result, error) {
	var changes, present atomic.Int32
	// Every eighth stays, so that the count never settles on a value that was already told.
	visit := func(stay bool) error {
		player, mintErr := a.newPlayer()
		joined, err := player.Join(ctx, proxyID, wire.Join{}, 0)
		if err = cmp.Or(mintErr, err); err != nil {
			return err
		}
		v, err := server.Admit(ctx, joined.Ticket)
		changes.Add(1)
		if err != nil || stay {
			present.Add(1)
			return err
		}
		changes.Add(1)
		return server.Leave(ctx, v, game.PlayerSave{})
	}
	began, failures := time.Now(), make(chan error)
	for range busyPlayers {
		go func() {
			var err error
			for n := 0; err == nil && time.Since(began) < busyTime; n++ {
				err = cmp.Or(visit(n%8 == 0), clock.Sleep(ctx, 50*time.Millisecond))
			}
			failures <- err
		}()
	}
	var err error
	for range busyPlayers {
		err = cmp.Or(err, <-failures)
	}
	ended := time.Now()
	for n := 0; err == nil && n < len(watchers); {
		heard := watchers[n].players.Load()
		if heard == present.Load() {
			n++
			continue
		}
		err = clock.Sleep(ctx, 10*time.Millisecond)
		if time.Since(ended) > 10*time.Second {
			err = errors.Join(err, fmt.Errorf("%d players are in the busy world, but a watcher last heard of %d",
				present.Load(), heard))
		}
	}
	if err != nil {
		return nil, err
	}
	rates := make(samples, len(watchers))
	for n := range watchers {
		rates[n] = float64(watchers[n].events.Load()) / time.Since(began).Seconds()
	}
	changeRate := float64(changes.Load()) / ended.Sub(began).Seconds()
	return []result{{
		name: "a busy world's events to each watcher", format: "%.1f/s",
		measured: rates, baseline: samples{changeRate}, against: "changes of its count",
		target: "each <= 4/s, of >= 100/s", met: slices.Max(rates) <= 4 && changeRate >= 100,
	}, {
		name: "its last count reaches all 10,000", format: "%.0f ms", measured: samples{millis(time.Since(ended))},
		baseline: samples{0}, against: "the last change", net: true,
	}}, nil
}
