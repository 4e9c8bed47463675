//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/sync/errgroup"

	"github.com/worldtree/worldtree/chaos/game"
	"github.com/worldtree/worldtree/chaos/record"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/testkit/child"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// maxMegabytes is what greedy games may make a replica hold.
	maxMegabytes = 400
	// slowDownloads is how many are begun on each replica.
	slowDownloads = 30
)

// neverRead opens event sockets that hear of every change, and connections that ask for megabytes, and reads none.
func (s injector) neverRead() error {
	address := hostOf(s.admin.URL())
	for range 20 {
		header := map[string][]string{"Authorization": {"Bearer " + s.token(auth.Admin, s.log.Unique())}}
		options := &websocket.DialOptions{HTTPHeader: header}
		if socket, _, err := websocket.Dial(s.ctx, "ws://"+address+"/v1/events", options); err == nil {
			defer socket.CloseNow()
		}
		if conn, err := net.Dial("tcp", s.replicas[s.random.IntN(len(s.replicas))].address); err == nil {
			defer conn.Close()
			// its replica may be down
			_, _ = fmt.Fprint(conn, strings.Repeat("GET /openapi.json HTTP/1.1\r\nHost: chaos\r\n\r\n", 100))
		}
	}
	s.wait(4*time.Second, 6*time.Second)
	return nil
}

// expect records the outcome of a check that a greedy neighbour has left enough for others.
func (s injector) expect(check func() error) {
	call := s.log.Begin(record.Entry{Kind: record.Neighbour, Value: s.name})
	if err := check(); err != nil {
		call.Detail = err.Error()
		s.log.End(call, record.Failed)
		return
	}
	s.log.End(call, record.OK)
}

// runGreedy keeps a world of greedy games awake for longer than link_timeout.
func (s injector) runGreedy(code string) error {
	keepAwake := func(on bool) error {
		return s.retry(s.ctx, func(ctx context.Context) error {
			_, err := s.admin.UpdateProxy(ctx, code, wire.ProxyPatch{AlwaysOn: &on})
			return err
		})
	}
	s.log.Note(record.Entry{Kind: record.Fault, Value: s.name, Proxy: s.ids[code]})
	greed := game.GreedFile(s.records(), code)
	if err := errors.Join(os.WriteFile(greed, nil, 0o600), keepAwake(true)); err != nil {
		return err
	}
	if err := s.until(func(context.Context) error {
		if !slices.ContainsFunc(game.Running(s.records()), func(c game.Card) bool { return c.Kind == game.Greedy }) {
			return errors.New("no greedy game has started in a minute")
		}
		return nil
	}); err != nil {
		return err
	}
	s.expect(func() error { return s.watchMemory(linkTimeout + time.Second) })
	return errors.Join(os.Remove(greed), keepAwake(false))
}

func (s injector) watchMemory(d time.Duration) error {
	var peak float64
	for end := time.Now().Add(d); time.Now().Before(end) && clock.Sleep(s.ctx, 250*time.Millisecond) == nil; {
		for _, p := range s.replicas {
			size, _ := p.current.Load().Megabytes() // it may be down
			peak = max(peak, size)
		}
	}
	s.log.Note(record.Entry{Kind: record.Fault, Value: s.name, Detail: fmt.Sprintf("a replica held %.0f MB", peak)})
	if peak > maxMegabytes {
		return fmt.Errorf("a replica grew to %.0f MB", peak)
	}
	return nil
}

// downloadSlowly has a service begin many downloads of a large save and read none. Two worlds must drain meanwhile.
func (s injector) downloadSlowly() error {
	s.postgresInUse.Lock() // an outage would be a reason for a drain to take longer
	defer s.postgresInUse.Unlock()
	s.replicasInUse.Lock()
	defer s.replicasInUse.Unlock()
	if err := s.until(s.ensureLargeSave); err != nil {
		return err
	}
	ctx, hangUp := context.WithCancel(s.ctx)
	defer hangUp()
	var downloads errgroup.Group
	for n := range slowDownloads * len(s.replicas) {
		downloads.Go(func() error { return s.stallDownload(ctx, s.replicas[n%len(s.replicas)]) })
	}
	draining, err := s.beginDrains()
	s.expect(func() error { return s.awaitEnds(draining, 2*roomyDrain) })
	hangUp()
	return errors.Join(err, downloads.Wait())
}

func (s injector) awaitEnds(cards []game.Card, within time.Duration) error {
	deadline := time.Now().Add(within)
	for _, card := range cards {
		for {
			if i, err := s.admin.Instance(s.ctx, card.Instance); err == nil && i.EndedAt != nil {
				break
			}
			if time.Now().After(deadline) || clock.Sleep(s.ctx, 200*time.Millisecond) != nil {
				return fmt.Errorf("the %s instance %s was still draining after %s", card.Kind, card.Instance, within)
			}
		}
	}
	return nil
}

// ensureLargeSave succeeds if the world keep has the large save. Otherwise it asks a game for it.
func (s injector) ensureLargeSave(ctx context.Context) error {
	saved, err := s.admin.Save(ctx, "keep", wire.ScopeWorld, game.LargeKey)
	if err != nil || saved.Revision > 0 {
		return err
	}
	card, err := s.gameOf("keep")
	if err == nil {
		_, err = card.Tell(game.Upload)
		s.wait(time.Second, time.Second)
	}
	return errors.Join(errors.New("the large save has not been stored"), err)
}

// stallDownload fails only if the request is a wrong one, which would occupy nothing. The replica may be down or busy.
func (s injector) stallDownload(ctx context.Context, p *replica) error {
	const path = "/v1/proxies/keep/saves/world/" + game.LargeKey + "/content"
	response, err := s.request(ctx, http.MethodGet, p, path, auth.Service)
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 4 {
		return fmt.Errorf("a download was answered with %s", response.Status)
	}
	<-ctx.Done()
	return nil
}

// joinAll has a guest join all the small worlds but one at once, and never connect.
// Somebody else must get into that one.
func (s injector) joinAll() error {
	s.redisInUse.Lock() // a quota that Redis loses starts again
	defer s.redisInUse.Unlock()
	var guest *client.Client
	if err := s.retry(s.ctx, func(ctx context.Context) error {
		signedIn, err := s.admin.As("").Guest(ctx)
		guest = s.admin.As(signedIn.Token)
		return err
	}); err != nil {
		return err
	}
	s.expect(func() error {
		if woken := s.wakeSmallWorlds(guest); woken >= smallPorts {
			return fmt.Errorf("one guest woke %d worlds, in a region of %d ports", woken, smallPorts)
		}
		// The wait is long, since the round's other faults may cause some of it.
		ctx, cancel := context.WithTimeout(s.ctx, child.Timeout)
		defer cancel()
		player := s.admin.As(s.token(auth.Player, "latecomer"))
		if err := s.retry(ctx, func(ctx context.Context) error {
			_, err := player.Seat(ctx, "small-0", wire.Join{}, nil)
			return err
		}); err != nil {
			return fmt.Errorf("another player got no seat: %w", err)
		}
		return nil
	})
	return nil
}

// wakeSmallWorlds counts the joins that were taken.
// They are all made before the first could stop counting against a quota.
func (s injector) wakeSmallWorlds(guest *client.Client) int64 {
	ctx, cancel := context.WithTimeout(s.ctx, 4*time.Second)
	defer cancel()
	var woken atomic.Int64
	var joins sync.WaitGroup
	for n := 1; n < smallWorlds; n++ {
		joins.Go(func() {
			code := fmt.Sprint("small-", n)
			if _, err := guest.Join(ctx, code, wire.Join{}, 0); err == nil {
				woken.Add(1)
			} else if client.CodeOf(err) != wire.RateLimited {
				// A join that met an outage may have left a place, which outlasts the time to recover.
				// An audit finds one that stays.
				_ = s.retry(s.ctx, func(ctx context.Context) error { return guest.GiveUp(ctx, code) })
			}
		})
	}
	joins.Wait()
	return woken.Load()
}
