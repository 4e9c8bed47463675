//go:build unix

package e2e_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/demo/player"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/testkit/child"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/providers/hosts/protocol"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestRollingRestartsRotateTheSecretAndFailNoJoin(t *testing.T) {
	t.Parallel()
	const oldSecret, newSecret = worldtest.Secret, "the next secret, also of at least 32 bytes"
	f := newFarm(t, `
shutdown: {delay: 500ms}
providers:
  - {name: local, kind: process, dir: run, host: 127.0.0.1, ports: 27600-27699}
  - {name: machines, kind: hosts, region: far}
  - {name: pool, kind: registry, region: far}
`)
	replicas := []*served{f.admit(f.launch()), f.admit(f.launch())}
	t.Cleanup(func() {
		for _, s := range replicas {
			s.Kill()
		}
		f.killGames()
	})
	ctx := t.Context()
	file := strings.Replace(worldtest.Worlds("max_players: 100", ""), "command: [game]", fmt.Sprintf("command: [%q, game]", f.self), 1)
	_, err := client.New(f.url, f.token(oldSecret, auth.Admin, "admin")).Apply(ctx, "worlds.yaml", []byte(file), false)
	require.NoError(t, err)
	enter := func(token string) (*player.Player, error) {
		ctx, cancel := context.WithTimeout(ctx, child.Timeout)
		defer cancel()
		seat, err := client.New(f.url, token).Seat(ctx, "home", wire.Join{}, nil)
		if err != nil {
			return nil, err
		}
		return player.Dial(ctx, seat.Connection.URL, seat.Ticket)
	}
	ada, err := enter(f.token(oldSecret, auth.Player, "ada"))
	require.NoError(t, err)
	defer ada.Close()

	// Ada stays and saves. The others come, save and go, with tokens of the secret that is in use.
	var load sync.WaitGroup
	var joins atomic.Int64
	var enough atomic.Bool
	var signing atomic.Value
	signing.Store(oldSecret)
	rest := func() { enough.Store(true); load.Wait() }
	defer rest()
	play := func(turn func(n int64) error) {
		load.Go(func() {
			for n := int64(1); !enough.Load() && assert.NoError(t, turn(n)); n++ {
				time.Sleep(20 * time.Millisecond)
			}
		})
	}
	count := func(p *player.Player, want int64) error {
		got, err := p.Count(ctx)
		if err == nil && got != want {
			err = fmt.Errorf("the saved counter is %d, not %d", got, want)
		}
		return err
	}
	play(func(n int64) error { return count(ada, n) })
	for i := range 8 {
		play(func(n int64) error {
			p, err := enter(f.token(signing.Load().(string), auth.Player, fmt.Sprint("bot", i)))
			if err != nil {
				return err
			}
			defer p.Close()
			joins.Add(1)
			if err := count(p, n); err != nil {
				return err
			}
			return p.Bye(ctx)
		})
	}

	// accepts asks each replica in each role.
	accepts := func(secret string, want bool) {
		t.Helper()
		for _, s := range replicas {
			for role, path := range map[auth.Role]string{auth.Player: "/v1/proxies/other/join", auth.Registry: "/registry/servers/10.0.0.1:7777"} {
				request, err := http.NewRequestWithContext(ctx, http.MethodDelete, s.url+path, nil)
				require.NoError(t, err)
				request.Header.Set("Authorization", "Bearer "+f.token(secret, role, "somebody"))
				response, err := http.DefaultClient.Do(request)
				require.NoError(t, err)
				require.NoError(t, response.Body.Close())
				require.Equal(t, map[bool]int{true: 204, false: 401}[want], response.StatusCode, role)
			}
			conn, err := dialSocket(ctx, s.url+protocol.Path, f.token(secret, auth.Host, "eu-1"))
			if require.Equal(t, want, err == nil, "a host: %v", err); want {
				_ = conn.CloseNow()
			}
		}
	}
	roll := func(secret, accepted string) {
		t.Helper()
		before := joins.Load()
		f.roll(replicas, "WORLDTREE_SECRET="+secret, "WORLDTREE_ACCEPTED_SECRETS="+accepted)
		f.until("joins", func() bool { return joins.Load() > before+8 || t.Failed() })
	}
	accepts(newSecret, false)
	roll(oldSecret, `["`+newSecret+`"]`)
	accepts(newSecret, true)
	roll(newSecret, `["`+oldSecret+`"]`)
	accepts(oldSecret, true)
	signing.Store(newSecret)
	roll(newSecret, "")
	accepts(oldSecret, false)
	rest()

	require.EqualValues(t, 1, f.count(`SELECT count(*) FROM game_server_instances`))
	require.GreaterOrEqual(t, f.count(`SELECT link FROM game_server_instances WHERE state = 'ready'`), int64(4), "the game moved in each roll")
	t.Logf("%d joins, and %d requests that the balancer lost", joins.Load(), f.misrouted.Load())
}

func TestReadyzTurnsFirstAndASecondSignalHurries(t *testing.T) {
	t.Parallel()
	f := newFarm(t, onlyHosts+"shutdown: {delay: 10m}")
	s := f.admit(f.launch())
	c := client.New(s.url, f.token(worldtest.Secret, auth.Admin, "admin"))
	require.NoError(t, s.Signal(syscall.SIGTERM))
	f.until("/readyz to turn", func() bool { return client.CodeOf(c.Ready(t.Context())) == wire.Unavailable })

	require.NoError(t, c.Healthy(t.Context()))
	_, err := c.Apply(t.Context(), "worlds.yaml", []byte(worldtest.Plain), false)
	require.NoError(t, err)
	conn, err := dialSocket(t.Context(), s.url+"/v1/events", "")
	require.NoError(t, err)
	_, _, err = conn.Read(t.Context()) // until its hello, the upgrade is a call, which a second signal cuts off
	require.NoError(t, err)
	closed := make(chan websocket.StatusCode, 1)
	go func() { closed <- closeCode(t.Context(), conn) }()

	require.NoError(t, s.Stop())
	require.Equal(t, websocket.StatusServiceRestart, <-closed)
	require.Contains(t, s.log(), `"msg":"stopped"`)
}

func TestReplicasThatStartTogetherMigrateOnce(t *testing.T) {
	t.Parallel()
	f := newFarm(t, onlyHosts)
	for _, s := range []*served{f.launch(), f.launch(), f.launch(), f.launch()} {
		f.admit(s)
	}
	require.Equal(t, postgres.Version(), f.count(`SELECT max(version_id) FROM goose_db_version`))
	require.Zero(t, f.count(`SELECT count(*) - count(DISTINCT version_id) FROM goose_db_version`))
}

func TestAnOldReplicaServesANewerSchemaOnlyWhileItMay(t *testing.T) {
	t.Parallel()
	f := newFarm(t, onlyHosts)
	running := f.admit(f.launch())
	apply := func(s *served) error {
		_, err := client.New(s.url, f.token(worldtest.Secret, auth.Admin, "admin")).Apply(t.Context(), "worlds.yaml", []byte(worldtest.Plain), false)
		return err
	}

	f.exec(`ALTER TABLE game_server_proxies ADD COLUMN from_the_future text`)
	f.exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES ($1, true)`, postgres.Version()+1)
	require.NoError(t, apply(running))
	require.NoError(t, apply(f.admit(f.launch())))

	f.exec(`UPDATE oldest_program SET version = $1`, postgres.Version()+1)
	f.until("the log to say why", func() bool { return strings.Contains(running.log(), "too old for the database") })
	probe := client.New(running.url, "")
	require.ErrorContains(t, probe.Ready(t.Context()), "run a newer worldtree")
	require.NoError(t, probe.Healthy(t.Context()))
	response, err := http.Get(running.url + "/v1/proxies")
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Equal(t, http.StatusServiceUnavailable, response.StatusCode)

	late := f.launch()
	f.until("a replica that starts now to give up", late.Ended)
	require.Contains(t, late.log(), "run a newer worldtree")
	require.NotRegexp(t, servingLine, late.log())

	f.exec(`UPDATE oldest_program SET version = $1`, postgres.Version())
	f.until("it to serve again", func() bool { return probe.Ready(t.Context()) == nil })
	require.NoError(t, apply(running))
}
