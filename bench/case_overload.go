package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/clock"
)

const (
	// floodLimit is the limit on waiting calls, on event sockets and on links.
	// Calls and idle connections get a part of it.
	floodLimit = 200
	floodTime  = 4 * time.Second
	// fullWorlds has one seat, so that joins wait.
	fullWorlds = `
builds: [{name: demo, command: [worldtree, demo], ports: {game: 7777/tcp}}]
profiles: [{name: demo, build: demo, idle: 10m, seat_hold: 10m,
   zones: [{name: commons, map: Meadow, max_players: 1, max_shards: 1}]}]`
)

// overload floods fresh managers with two and with five times the callers that their limits allow.
//
// The limits are 200 waiting calls, event sockets and links, and 50 calls, joins and idle connections. Each caller waits
// for a seat, browses, opens an event socket that it never reads and a link that never authenticates, and comes back
// after a second whatever Retry-After says. Each flood lasts 4 s, and there are three of each size. Recovery is the time
// from its end until each of those four calls is served again.
func overload(ctx context.Context, r *rig) ([]result, error) {
	var peaks, recoveries [2]samples
	for range r.rounds(3, 1) {
		for i, past := range []int{1, 4} {
			var peak, recovery float64
			name := fmt.Sprint("flood-", len(peaks[i]), "-", past)
			_, err := r.measure(ctx, benchCase{name, func(ctx context.Context, own *rig) (_ []result, err error) {
				peak, recovery, err = floodManager(ctx, own, (1+past)*floodLimit)
				return nil, err
			}})
			if err != nil {
				return nil, err
			}
			peaks[i], recoveries[i] = append(peaks[i], peak), append(recoveries[i], recovery)
		}
	}
	return []result{{
		name: "peak memory, 4x past the limits", format: "%.0f MB",
		measured: peaks[1], baseline: peaks[0], against: "1x past",
		target: "ratio < 1.5", met: peaks[1].p50() < 1.5*peaks[0].p50(),
	}, {
		name: "recovery, 4x past the limits", format: "%.0f ms",
		measured: recoveries[1], baseline: recoveries[0], against: "1x past",
		target: "p99 < 1 s", met: recoveries[1].p99() < 1000,
	}}, nil
}

// floodManager returns the peak of resident memory,
// and the milliseconds from the flood's end until every kind of call is served.
func floodManager(ctx context.Context, r *rig, callers int) (peak, recovery float64, err error) {
	limits := fmt.Sprintf("\nlimits: {waiting_calls: %d, event_sockets: %[1]d, links: %[1]d, "+
		"idle_connections: %d, calls: %[2]d, joins: %[2]d}",
		floodLimit, floodLimit/4)
	m, err := r.serveNew(ctx, site{settings: settings + limits, worlds: fullWorlds})
	if err != nil {
		return 0, 0, err
	}
	proxy, err := m.newWorld(ctx, "")
	if err == nil {
		_, err = m.join(ctx, proxy, "")
	}
	if err != nil {
		return 0, 0, err
	}
	f := &flood{url: m.url, proxy: proxy, http: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: callers}}}
	defer f.http.CloseIdleConnections()

	var crowd sync.WaitGroup
	defer crowd.Wait()
	flooding, stop := context.WithCancel(ctx)
	defer stop()
	var token string
	for i := range callers {
		if token, err = m.tokens.Mint(auth.Player, fmt.Sprint("flood-", i), time.Hour); err != nil {
			return 0, 0, err
		}
		for _, call := range f.calls(token, true) {
			crowd.Go(func() {
				// The callers arrive over a second, and come back after one whatever Retry-After says.
				first := time.Second * time.Duration(i) / time.Duration(callers)
				for delay := first; clock.Sleep(flooding, delay) == nil; delay = time.Second {
					_ = call(flooding) // countRefusal counts what matters
				}
			})
		}
	}
	for began := time.Now(); time.Since(began) < floodTime; {
		now, err := m.Megabytes()
		if err := errors.Join(err, clock.Sleep(ctx, 20*time.Millisecond)); err != nil {
			return 0, 0, err
		}
		peak = max(peak, now)
	}
	if err := m.admin.Ready(ctx); err != nil {
		return 0, 0, fmt.Errorf("/readyz failed under the flood: %w", err)
	}
	stop()
	crowd.Wait()
	if f.shed.Load() == 0 || f.wrong.Load() > 0 {
		return 0, 0, m.Explain(fmt.Errorf("%d calls were shed, and %d failed without Retry-After",
			f.shed.Load(), f.wrong.Load()))
	}

	began := time.Now()
	for _, call := range f.calls(token, false) {
		if err := m.Await(ctx, call); err != nil {
			return 0, 0, err
		}
	}
	return peak, millis(time.Since(began)), nil
}

type flood struct {
	url, proxy  string
	http        *http.Client
	shed, wrong atomic.Int64
}

// calls are what one caller does: wait for a seat, browse, watch events, and open a link that never authenticates.
func (f *flood) calls(token string, hold bool) []func(context.Context) error {
	wait := "1ms"
	if hold {
		wait = "30s"
	}
	return []func(context.Context) error{
		func(ctx context.Context) error {
			return f.call(ctx, http.MethodPost, "/v1/proxies/"+f.proxy+"/join?wait="+wait, token)
		},
		func(ctx context.Context) error { return f.call(ctx, http.MethodGet, "/v1/proxies", token) },
		func(ctx context.Context) error { return f.socket(ctx, "/v1/events", hold) },
		func(ctx context.Context) error { return f.socket(ctx, "/v1/link", hold) },
	}
}

func (f *flood) call(ctx context.Context, method, path, token string) error {
	request, err := http.NewRequestWithContext(ctx, method, f.url+path, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := f.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return errors.Join(err, f.countRefusal(response))
}

func (f *flood) socket(ctx context.Context, path string, hold bool) error {
	options := &websocket.DialOptions{HTTPClient: f.http}
	conn, response, err := websocket.Dial(ctx, f.url+path, options) //nolint:bodyclose // Dial does
	if err != nil {
		return errors.Join(err, f.countRefusal(response))
	}
	if hold {
		<-ctx.Done() // and never reads
	}
	return conn.CloseNow()
}

func (f *flood) countRefusal(response *http.Response) error {
	switch {
	case response == nil:
		return nil
	case response.Header.Get("Retry-After") != "":
		f.shed.Add(1)
	case response.StatusCode >= http.StatusBadRequest:
		f.wrong.Add(1)
	default:
		return nil
	}
	return errors.New("turned away with " + response.Status)
}
