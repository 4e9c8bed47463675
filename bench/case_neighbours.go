package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	greedyGames, savesUnderWay, greedySave = 10, 16, 3_800 << 10
	floodSaves, floodSave                  = 200, 6 << 20
	neighbourWorlds                        = "profiles: [{name: one, build: game, " +
		"zones: [{name: field, max_players: 40}]}]"
)

// inventory is a save of about so many bytes, which compresses as JSON with ids in it does.
func inventory(size int) string {
	var save strings.Builder
	save.WriteString("[")
	for save.Len() < size {
		fmt.Fprintf(&save, `{"id":%q,"count":%d},`, rand.Text(), save.Len()%100)
	}
	return save.String() + "null]"
}

// neighbours times one world's admissions while ten others save all they can.
func neighbours(ctx context.Context, r *rig) ([]result, error) {
	a, err := r.arena(ctx, neighbourWorlds)
	if err != nil {
		return nil, err
	}
	games := make(chan *bareGame, 1+greedyGames)
	a.play = func(ctx context.Context, assignment wire.Assignment) error {
		g := &bareGame{}
		games <- g
		return g.play(ctx, assignment)
	}
	worlds, err := a.run(ctx, wire.NewProxy{Profile: "one"}, 1, 1)
	if err != nil {
		return nil, err
	}
	quiet := <-games
	if _, err := a.run(ctx, wire.NewProxy{Profile: "one"}, greedyGames, 1); err != nil {
		return nil, err
	}
	length := time.Duration(r.rounds(20, 5)) * time.Second
	baseline, err := a.timeAdmissions(ctx, worlds[0], quiet, length/4)
	if err != nil {
		return nil, a.Explain(err)
	}

	var stop atomic.Bool
	var all sync.WaitGroup
	save := inventory(greedySave)
	saved, errs := make([]atomic.Int64, greedyGames), make([]error, greedyGames*savesUnderWay)
	for n := range greedyGames {
		g := <-games
		for key := range savesUnderWay {
			all.Go(func() {
				failure := &errs[n*savesUnderWay+key]
				for revision := 0; *failure == nil && !stop.Load(); revision++ {
					fields := fmt.Sprintf(`"scope":"world","key":"%d","revision":%d,"data":`, key, revision)
					_, *failure = g.ask("save", "saved", fields, save)
					saved[n].Add(1)
				}
			})
		}
	}
	measured, err := a.timeAdmissions(ctx, worlds[0], quiet, length)
	var rates samples
	for n := range saved {
		rates = append(rates, float64(saved[n].Load())*greedySave/1e6/length.Seconds())
	}
	stop.Store(true)
	all.Wait()
	if err = errors.Join(err, errors.Join(errs...)); err != nil {
		return nil, a.Explain(err)
	}
	return []result{{
		name: "admissions beside 10 games with 16 saves of 3.8 MiB under way", format: "%.1f ms",
		measured: measured, baseline: baseline,
		against: "with no neighbour saving", tail: true, target: "p99 <= 100 ms", met: measured.p99() <= 100,
	}, {
		name: "what each of those games saves", format: "%.1f MB/s",
		measured: rates, baseline: samples{slices.Max(rates)},
		against: "the fastest", rate: true,
	}}, nil
}

// timeAdmissions has new players come and go, 50 a second, and times each from the game's side.
func (a *arena) timeAdmissions(
	ctx context.Context, world string, g *bareGame, length time.Duration,
) (times samples, err error) {
	for began := time.Now(); time.Since(began) < length && err == nil; err = clock.Sleep(ctx, 20*time.Millisecond) {
		player, err := a.newPlayer()
		if err != nil {
			return nil, err
		}
		joined, err := a.seat(ctx, player, world, wire.Join{})
		if err != nil {
			return nil, err
		}
		asked := time.Now()
		who, err := g.ask("admit", "admitted", fmt.Sprintf(`"ticket":%q`, joined.Ticket))
		times = append(times, millis(time.Since(asked)))
		if err == nil {
			_, err = g.ask("leave", "left", fmt.Sprintf(`"player":%q,"visit":%d`, who.Player, who.Visit))
		}
		if err != nil {
			return nil, err
		}
	}
	return times, err
}

// saveFlood watches the manager's memory while a game sends large saves as fast as it can, and reads nothing.
func saveFlood(ctx context.Context, r *rig) ([]result, error) {
	a, err := r.arena(ctx, neighbourWorlds)
	if err != nil {
		return nil, err
	}
	links := make(chan *websocket.Conn, 1)
	a.play = func(ctx context.Context, assignment wire.Assignment) error {
		header := http.Header{"Authorization": {"Bearer " + assignment.Token}}
		options := &websocket.DialOptions{HTTPHeader: header}
		conn, _, err := websocket.Dial(ctx, assignment.URL+"/v1/link", options) //nolint:bodyclose // the library's
		if err != nil {
			return err
		}
		defer conn.CloseNow()
		err = errors.Join(
			conn.Write(ctx, websocket.MessageText, []byte(`{"type":"hello"}`)),
			conn.Write(ctx, websocket.MessageText, []byte(`{"type":"ready"}`)),
		)
		links <- conn
		<-ctx.Done()
		return err
	}
	if _, err := a.run(ctx, wire.NewProxy{Profile: "one"}, 1, 1); err != nil {
		return nil, err
	}
	conn, save, count := <-links, inventory(floodSave), r.rounds(floodSaves, floodSaves/5)
	before, err := a.Megabytes()
	if err != nil {
		return nil, err
	}
	var memory samples
	for n := range count {
		frame := fmt.Appendf(nil, `{"type":"save","id":%d,"scope":"world","key":"k","revision":%d,"data":%s}`,
			n, n, save)
		sendErr := conn.Write(ctx, websocket.MessageText, frame)
		now, err := a.Megabytes()
		if err = errors.Join(sendErr, err); err != nil {
			return nil, a.Explain(err)
		}
		memory = append(memory, now)
	}
	return []result{{
		name:     fmt.Sprintf("memory under a link that sends %d saves of 6 MiB and reads nothing", count),
		format:   "%.0f MB",
		measured: memory, baseline: samples{before}, against: "the manager before", tail: true,
		target: "peak < 400 MB", met: slices.Max(memory) < 400,
	}}, nil
}
