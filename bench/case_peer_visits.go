package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/sync/errgroup"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	fullRooms = "profiles: [{name: rooms, build: game, zones: [{name: field, max_players: 40, min_shards: 10, max_shards: 10}]}]"
	// visitors fill a hundred rooms.
	visitors = 4000
	// dialers is how many of them may be between their join and their welcome, or be leaving.
	dialers = 256

	// Colyseus's messages, which our games use too.
	joinRoom, leaveRoom = 10, 12
)

// peerVisits compares whole visits, each with the player's own WebSocket, with those of Colyseus on Redis.
//
// On both sides 100 empty rooms of 40 are running. 4,000 new players join, dial their room and are welcomed, which
// fills every room. Then each says that they leave, and waits for the room to hang up. Nothing is saved. Our games run
// in the bench, and admit each player over their link, so every visit is committed to PostgreSQL twice. Colyseus's is
// in its memory. It either chooses the room, as we do, or is told which by joinById. The last 64 to enter are not
// timed, since Colyseus may have put them to sleep before a retry.
//
// Why it misses its target: admissions has the profile of a visit without its socket, which alone is slower than twice
// the peer's.
func peerVisits(ctx context.Context, r *rig) ([]result, error) {
	if err := errors.Join(installPeer(ctx), enoughFiles(2*visitors+1000)); err != nil {
		return nil, err
	}
	ours, oursErr := r.socketVisits(ctx)
	p, err := r.peer(ctx, r.redis.URL())
	if err := errors.Join(err, oursErr); err != nil {
		return nil, err
	}
	var rows []result
	for _, call := range []string{"joinById", "joinOrCreate"} {
		theirs := func() (float64, error) { return p.visits(ctx, call == "joinById") }
		if _, _, err := alternate(r.rounds(2, 1), ours, theirs); err != nil { // for the JIT
			return nil, p.Explain(err)
		}
		rates, baseline, err := alternate(r.rounds(3, 1), ours, theirs)
		if err != nil {
			return nil, p.Explain(err)
		}
		rows = append(rows, atLeast("visits with a socket, in rooms of 40", rates, 2, baseline, "Colyseus "+call))
	}
	return rows, nil
}

func (p *peer) visits(ctx context.Context, byID bool) (float64, error) {
	joiners, err := p.joiners(ctx, visitors/40, byID, visitors)
	if err != nil {
		return 0, err
	}
	return fillAndEmpty(ctx, joiners, func(answer []byte) string {
		return fmt.Sprintf("ws://%s/%s/%s?sessionId=%s", p.address,
			textOf(answer, `"processId":"`), textOf(answer, `"roomId":"`), textOf(answer, `"sessionId":"`))
	})
}

// socketVisits starts games that players can dial.
func (r *rig) socketVisits(ctx context.Context) (probe, error) {
	a, err := r.arena(ctx, fullRooms)
	if err != nil {
		return nil, err
	}
	games := a.playBare()
	worlds, err := a.run(ctx, wire.NewProxy{Profile: "rooms"}, 10, 10)
	rooms := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		g, found := games.Load(req.URL.Path[1:])
		if conn, err := websocket.Accept(w, req, nil); err == nil {
			defer conn.CloseNow()
			if found && g.(*bareGame).host(conn, req.URL.RawQuery) == nil {
				_ = conn.Close(consented, "") // the player checks that it came
			}
		}
	}))
	r.Later(func() error { rooms.Close(); return nil })
	joiners := a.joiners(worlds, "")
	return func() (float64, error) {
		rate, err := fillAndEmpty(ctx, joiners, func(answer []byte) string {
			return fmt.Sprintf("%s/%s?%s", rooms.URL, textOf(answer, `"instance_id":"`), textOf(answer, `"ticket":"`))
		})
		if err != nil {
			err = a.Explain(err)
		}
		return rate, err
	}, err
}

// consented is the code with which a room hangs up on a player who has left.
const consented websocket.StatusCode = 4000

// host admits a player, and keeps them until they leave.
func (g *bareGame) host(conn *websocket.Conn, ticket string) error {
	ctx := context.Background()
	who, err := g.admit(ticket)
	if err != nil {
		return err
	}
	err = errors.Join(g.keep(who), conn.Write(ctx, websocket.MessageBinary, []byte{joinRoom}))
	for said := []byte{joinRoom}; err == nil && said[0] != leaveRoom; {
		_, said, err = conn.Read(ctx)
	}
	return errors.Join(err, g.leave(who, "null"))
}

// fillAndEmpty returns the visits a second. room is the URL that a join's answer leads to.
func fillAndEmpty(ctx context.Context, joiners *target, room func(answer []byte) string) (float64, error) {
	const timed = visitors - connections
	var began time.Time
	var entering time.Duration
	var first sync.Once
	var entered atomic.Int32
	conns := make([]*websocket.Conn, visitors)
	request := joiners.request
	defer func() { joiners.request = request }()
	joiners.request = func(to []byte, n int) []byte {
		first.Do(func() { began = time.Now() })
		return request(to, n)
	}
	_, err := joiners.follow(visitors, dialers, func(answer []byte) error {
		conn, _, err := websocket.Dial(ctx, room(answer), nil) //nolint:bodyclose // the socket owns it
		if err != nil {
			return err
		}
		if _, said, err := conn.Read(ctx); err != nil || said[0] != joinRoom {
			return errors.Join(err, fmt.Errorf("a player was not welcomed: %.100q", said))
		}
		n := entered.Add(1)
		if conns[n-1] = conn; n == timed {
			entering = time.Since(began)
		}
		return conn.Write(ctx, websocket.MessageBinary, []byte{joinRoom})
	})
	if err != nil {
		return 0, err
	}
	var leaving errgroup.Group
	leaving.SetLimit(dialers)
	began = time.Now()
	for _, conn := range conns {
		leaving.Go(func() error {
			err := conn.Write(ctx, websocket.MessageBinary, []byte{leaveRoom})
			for err == nil {
				_, _, err = conn.Read(ctx)
			}
			if websocket.CloseStatus(err) == consented {
				return nil
			}
			return err
		})
	}
	err = leaving.Wait()
	return 1 / (entering.Seconds()/timed + time.Since(began).Seconds()/visitors), err
}
