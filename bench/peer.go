package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/testkit/child"
)

const (
	peerDir  = "bench/peer"
	peerNode = 22
	// peerRooms is how many rooms joinById is given. No sample comes near their 40,000 seats.
	peerRooms = 1000
)

// againstPeer alternates between samples of Colyseus and of ours, which measures worldtree's joins a second.
func (r *rig) againstPeer(ctx context.Context, name string, ours probe) ([]result, error) {
	if err := installPeer(ctx); err != nil {
		return nil, fmt.Errorf("the peer was not run: %w", err)
	}
	onRedis, redisErr := r.peer(ctx, r.redis.URL())
	inMemory, err := r.peer(ctx, "")
	if err := errors.Join(err, redisErr); err != nil {
		return nil, err
	}
	warmed := make(chan error, 1)
	go func() { warmed <- inMemory.warm(ctx) }()
	if err := errors.Join(onRedis.warm(ctx), <-warmed); err != nil {
		return nil, fmt.Errorf("warming Colyseus up: %w", err)
	}
	// joinOrCreate on Redis stalls for seconds at a time, so its samples last about ten:
	// shorter ones measure only their luck.
	baselines := []struct {
		against      string
		peer         *peer
		rooms, calls int
		rates        samples
	}{
		{against: "Colyseus joinById, Redis", peer: onRedis, rooms: peerRooms, calls: 5000},
		{against: "Colyseus joinOrCreate, Redis", peer: onRedis, calls: 8000},
		{against: "Colyseus joinById, in memory", peer: inMemory, rooms: peerRooms, calls: 2000},
		{against: "Colyseus joinOrCreate, in memory", peer: inMemory, calls: 2000},
	}
	var rates samples
	for range r.rounds(3, 1) {
		for n := range baselines {
			b := &baselines[n]
			rate, err := b.peer.reserve(ctx, b.rooms, b.calls)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", b.against, b.peer.Explain(err))
			}
			b.rates = append(b.rates, rate)
			if b.peer != onRedis {
				continue
			}
			if err := clock.Sleep(ctx, 200*time.Millisecond); err != nil { // while Node collects the rooms
				return nil, err
			}
			if rate, err = ours(); err != nil {
				return nil, err
			}
			rates = append(rates, rate)
		}
	}
	var rows []result
	for _, b := range baselines {
		rows = append(rows, result{
			name: name, format: perSecond, rate: true, measured: rates, baseline: b.rates, against: b.against,
		})
	}
	return rows, nil
}

// installPeer checks Node, and installs the peer's packages if they are missing or older than their lock file.
func installPeer(ctx context.Context) error {
	var major int
	version, err := exec.CommandContext(ctx, "node", "--version").Output()
	if err == nil {
		_, err = fmt.Sscanf(string(version), "v%d", &major)
	}
	if err == nil && major < peerNode {
		err = fmt.Errorf("node is %s", bytes.TrimSpace(version))
	}
	if err != nil {
		return fmt.Errorf("%w; put Node %d or later first on PATH", err, peerNode)
	}
	lock, err := os.Stat(filepath.Join(peerDir, "package-lock.json"))
	if err != nil {
		return fmt.Errorf("%w; run the bench from the root of the repository", err)
	}
	installed, err := os.Stat(filepath.Join(peerDir, "node_modules", ".package-lock.json"))
	if err == nil && !installed.ModTime().Before(lock.ModTime()) {
		return nil
	}
	fmt.Fprintln(os.Stderr, "installing Colyseus in", peerDir)
	npm := exec.CommandContext(ctx, "npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund")
	npm.Dir = peerDir
	if out, err := npm.CombinedOutput(); err != nil {
		return fmt.Errorf("npm ci in %s: %w\n%s", peerDir, err, out)
	}
	return nil
}

// peer is a Colyseus server. Between samples it has no rooms, and so nothing to do.
type peer struct {
	*child.Child
	address string
	tokens  *auth.Tokens
	players int
}

// peer starts one, which keeps its rooms in memory if it is given no Redis.
func (r *rig) peer(ctx context.Context, redis string) (*peer, error) {
	secret := rand.Text() + rand.Text()
	tokens, tokensErr := auth.New(secret)
	free, err := freeAddress()
	if err := errors.Join(err, tokensErr); err != nil {
		return nil, err
	}
	p := &peer{address: free.String(), tokens: tokens}
	env := []string{
		"NODE_ENV=production", "DEBUG=",
		"PEER_REDIS_URL=" + redis, "PEER_SECRET=" + secret, fmt.Sprint("PEER_PORT=", free.Port),
	}
	if p.Child, err = r.spawnProgram(env, "node", filepath.Join(peerDir, "server.js")); err != nil {
		return nil, err
	}
	return p, p.Await(ctx, accepts(p.address))
}

// warm makes enough calls of both kinds for the JIT to settle, over several sets of rooms as the samples are.
func (p *peer) warm(ctx context.Context) error {
	steps := []struct{ rooms, calls int }{{peerRooms, 2000}, {0, 400}, {peerRooms, 6000}, {peerRooms, 6000}}
	for _, step := range steps {
		if _, err := p.reserve(ctx, step.rooms, step.calls); err != nil {
			return p.Explain(err)
		}
	}
	return nil
}

// reserve seats so many new players: by joinById over fresh rooms or, given none, by joinOrCreate.
//
// The clock stops when the last call is sent. A joinOrCreate that loses a room's last seat sleeps for up to
// seconds before it tries again, and to wait for those with the other connections idle would understate the peer.
func (p *peer) reserve(ctx context.Context, rooms, count int) (perSecond float64, err error) {
	load, err := p.joiners(ctx, rooms, rooms > 0, count)
	if err != nil {
		return 0, err
	}
	sent, request := make([]time.Time, count), load.request
	load.request = func(to []byte, n int) []byte {
		sent[n] = time.Now()
		return request(to, n)
	}
	if _, err := load.drive(count, 0); err != nil {
		return 0, err
	}
	old, err := p.reset(ctx, 0)
	if err == nil && old.Seats != count {
		err = fmt.Errorf("%d players were answered, but the rooms held %d seats", count, old.Seats)
	}
	return float64(count-connections) / sent[count-1].Sub(sent[0]).Seconds(), err
}

// joiners replaces the rooms, and returns so many new players, who ask for each room in turn or else for any.
func (p *peer) joiners(ctx context.Context, rooms int, byID bool, count int) (*target, error) {
	fresh, err := p.reset(ctx, rooms)
	paths, tokens := []string{"/matchmake/joinOrCreate/field"}, make([]string, count)
	if byID {
		paths = nil
		for _, id := range fresh.Rooms {
			paths = append(paths, "/matchmake/joinById/"+id)
		}
	}
	for n := 0; n < count && err == nil; n++ {
		p.players++
		tokens[n], err = p.tokens.Mint(auth.Player, fmt.Sprint("player-", p.players), time.Hour)
	}
	return &target{address: p.address, good: reserved, request: func(to []byte, n int) []byte {
		return post(to, paths[n%len(paths)], tokens[n], "{}")
	}}, err
}

func reserved(status int, body []byte) bool {
	return status == http.StatusOK && bytes.Contains(body, []byte(`"sessionId":"`))
}

// peerReset has the ids of the new rooms, and the number of seats that the old ones held.
type peerReset struct {
	Rooms []string
	Seats int
}

// reset replaces the peer's rooms with so many empty ones.
func (p *peer) reset(ctx context.Context, rooms int) (got peerReset, err error) {
	address := fmt.Sprintf("http://%s/reset/%d", p.address, rooms)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, nil)
	if err != nil {
		return got, err
	}
	req.Close = true // Node drops an idle connection after 5 s, which could be as the next is sent
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return got, err
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK {
		return got, fmt.Errorf("resetting its rooms: %s", res.Status)
	}
	err = json.NewDecoder(res.Body).Decode(&got)
	return got, err
}
