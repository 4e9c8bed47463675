package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	mathrand "math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/worldtree/worldtree/internal/demo/player"
	"github.com/worldtree/worldtree/internal/demo/protocol"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/testkit/child"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	networkDelay    = 20 * time.Millisecond
	networkSettings = `
providers: [{name: metal, kind: hosts}]
gateway: {host: play.example, ports: 10000-10099}
shutdown: {spread: 0s}`
	networkWorlds = `
builds:
  - {name: demo, command: [worldtree, demo], ports: {game: 7777/tcp}, url: "ws://{host}:{port.game}"}
  - {name: stock, command: [%q, echo], ports: {game: 7777/udp}, gateway: {wake_on: "00"},
     wrap: {ready: {log: ^up}, folder: {snapshot_every: 0s}}}
profiles:
  - {name: demo, build: demo, zones: [{name: commons, map: Meadow, max_players: 40}]}
  - {name: stock, build: stock, zones: [{name: main, max_players: 40}]}
blueprint: [{build: demo}, {build: stock}]`

	networkGames, networkPlayers = 4, 16
	networkFolder                = 64 << 20
)

// spread is an installation on nine machines.
type spread struct {
	replicas []*manager
	gateways []string
	dir      string

	mu    sync.Mutex
	times map[string]samples
}

// network measures what a delay between hosts and replicas costs. It needs Linux, root and iproute2.
//
// Three replicas are on one side of a lan, and four hosts and two gateways on the other, each in a network namespace of
// its own. The stores are beside the replicas, and the players have no delay to anything. Five rounds with 10 ms each
// way alternate with five with none. In a round four demo worlds wake at once, and each has 16 players enter, walk, build
// and leave, through all the replicas. Beside them, a wrapped world wakes by a connection, writes 64 MiB and sleeps,
// and then wakes through the other gateway on a host that has none of it.
func network(ctx context.Context, r *rig) (rows []result, err error) {
	l, err := r.lan(ctx)
	if err != nil {
		return nil, err
	}
	s, err := l.install(ctx)
	if err != nil {
		return nil, err
	}
	times := map[time.Duration]map[string]samples{0: {}, networkDelay: {}}
	for round := range 2 * r.rounds(5, 2) {
		delay := networkDelay * time.Duration(round%2)
		l.oneWay.Store(int64(delay / 2))
		s.times = times[delay]
		_, err := atOnce(networkGames+1, func(n int) error {
			if n == networkGames {
				return s.playStock(ctx, round)
			}
			return s.playDemo(ctx, n)
		})
		if err != nil {
			return nil, s.replicas[0].Explain(err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(times[0])) {
		rows = append(rows, result{
			name: "across 20 ms, " + name, format: "%.1f ms",
			measured: times[networkDelay][name], baseline: times[0][name], against: "no delay",
		})
	}
	return rows, nil
}

func (l *lan) install(ctx context.Context) (*spread, error) {
	direct, err := l.newStores(ctx)
	if err != nil {
		return nil, err
	}
	secret, config := rand.Text()+rand.Text(), filepath.Join(l.dir, "worldtree.yaml")
	postgres, postgresErr := l.relayOn(lanPrefix+"1", direct.database)
	redis, redisErr := l.relayOn(lanPrefix+"1", direct.redis)
	self, selfErr := os.Executable()
	tokens, err := auth.New(secret)
	settings := networkSettings + fmt.Sprintf("\nsaves: {store: %q}", "file://"+l.dir+"/store")
	err = errors.Join(err, postgresErr, redisErr, selfErr,
		os.Mkdir(l.dir+"/store", 0o700), os.WriteFile(config, []byte(settings), 0o600))
	if err != nil {
		return nil, err
	}
	token := func(role auth.Role, name string) string {
		text, _ := tokens.Mint(role, name, time.Hour) // a bad one is refused where it is used
		return text
	}

	s := &spread{dir: l.dir}
	for range 3 {
		at, err := l.machine(ctx, nearSide)
		m := &manager{url: "http://" + at.address + ":7400", tokens: tokens}
		m.admin = client.New(m.url, token(auth.Admin, "bench"))
		if err == nil {
			m.Child, err = at.spawn([]string{
				"WORLDTREE_DATABASE_URL=" + postgres.url, "WORLDTREE_REDIS_URL=" + redis.url,
				"WORLDTREE_SECRET=" + secret, "WORLDTREE_URL=" + m.url,
			}, "serve", "--listen", at.address+":7400", "--config", config)
		}
		if err == nil {
			err = m.Await(ctx, m.admin.Ready)
		}
		if err != nil {
			return nil, err
		}
		s.replicas = append(s.replicas, m)
	}
	for n, role := range []auth.Role{auth.Host, auth.Host, auth.Host, auth.Host, auth.Gateway, auth.Gateway} {
		at, err := l.machine(ctx, farSide)
		if err != nil {
			return nil, err
		}
		name := fmt.Sprint(role, n)
		args := []string{"host", "--dir", l.dir + "/" + name, "--address", at.address, "--max-cpu", "1", "--max-memory", "1"}
		if role == auth.Gateway {
			args, s.gateways = []string{"gateway", "--drain", "0s"}, append(s.gateways, at.address)
		}
		env := []string{"WORLDTREE_URL=" + s.replica(n).url, "WORLDTREE_TOKEN=" + token(role, name)}
		if _, err := at.spawn(env, args...); err != nil {
			return nil, err
		}
	}
	first := s.replicas[0]
	if _, err := first.admin.Apply(ctx, "bench", fmt.Appendf(nil, networkWorlds, self), false); err != nil {
		return nil, err
	}
	return s, first.Await(ctx, func(ctx context.Context) error { return first.activeHosts(ctx, 4) })
}

func (s *spread) replica(n int) *manager { return s.replicas[n%len(s.replicas)] }

// timed adds a step's time to the round's samples.
func (s *spread) timed(name string, step func() error) error {
	took, err := timeOf(step)()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.times[name] = append(s.times[name], took)
	return err
}

func (s *spread) sleep(ctx context.Context, name string, m *manager, proxy string) error {
	return s.timed(name, func() error { return m.sleep(ctx, proxy) })
}

func (s *spread) playDemo(ctx context.Context, world int) error {
	m := s.replica(world)
	proxy, err := m.newWorld(ctx, "")
	if err == nil {
		err = s.timed("a wake by a join", func() error { _, err := m.join(ctx, proxy, ""); return err })
	}
	if err == nil {
		_, err = atOnce(networkPlayers, func(n int) error { return s.visit(ctx, proxy, n) })
	}
	return cmp.Or(err, s.sleep(ctx, "a sleep", m, proxy))
}

func (s *spread) visit(ctx context.Context, proxy string, n int) error {
	m := s.replica(n)
	caller, err := m.newPlayer()
	var seat wire.Joined
	var p *player.Player
	step := func(name string, do func() error) {
		// Players take their time, so that a step does not just wait for the processor.
		if err = cmp.Or(err, clock.Sleep(ctx, mathrand.N(500*time.Millisecond))); err == nil {
			err = s.timed(name, do)
		}
	}
	step("a join", func() (err error) { seat, err = m.seat(ctx, caller, proxy, wire.Join{}); return err })
	step("an admission", func() (err error) { p, err = player.Dial(ctx, seat.Connection.URL, seat.Ticket); return err })
	step("a move in the game", func() error { _, err := p.Count(ctx); return err })
	step("a save", func() error {
		spawn := p.Welcome.Map.Spawn
		return p.Place(ctx, protocol.Tile{X: spawn.X + 1 + n%4, Y: spawn.Y + n/4 - 2}, "tree")
	})
	step("a leave", func() error { return p.Bye(ctx) })
	return err
}

func (s *spread) playStock(ctx context.Context, round int) error {
	m := s.replica(round)
	proxy, err := m.admin.CreateProxy(ctx, wire.NewProxy{Name: "Bench", Profile: "stock", Public: new(true)})
	if err != nil {
		return err
	}
	_, port, _ := net.SplitHostPort(proxy.Address)
	wake := func(name string, gateway int) error {
		conn, err := net.Dial("udp", net.JoinHostPort(s.gateways[gateway], port))
		if err != nil {
			return err
		}
		defer conn.Close()
		echo := func() error { _, err := roundTrip(conn, make([]byte, 1), child.Timeout); return err }
		err = s.timed(name, echo)
		for n := 0; n < 20 && err == nil; n++ {
			err = s.timed("a packet through a gateway", echo)
		}
		return err
	}
	err = cmp.Or(clock.Sleep(ctx, time.Second), wake("a wake by a connection", 0)) // once the gateways listen
	folders, _ := filepath.Glob(s.dir + "/host*/folders/world-*")
	if err != nil || len(folders) != 1 {
		return errors.Join(err, fmt.Errorf("the hosts have the folders %q", folders))
	}
	if err := writeNoise(folders[0]+"/data/world", 0, networkFolder); err != nil {
		return err
	}
	for _, step := range []func() error{
		func() error { return s.sleep(ctx, "a sleep that stores 64 MiB", m, proxy.ID) },
		func() error { return s.dropFolders(ctx) },
		func() error { return wake("a wake that fetches 64 MiB", 1) },
		func() error { return m.sleep(ctx, proxy.ID) },
		func() error { return s.dropFolders(ctx) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// dropFolders empties the hosts' caches, once the wrapper has ended.
func (s *spread) dropFolders(ctx context.Context) error {
	err := clock.Sleep(ctx, 500*time.Millisecond)
	folders, _ := filepath.Glob(s.dir + "/host*/folders/world-*")
	for _, folder := range folders {
		err = errors.Join(err, os.RemoveAll(folder))
	}
	return err
}
