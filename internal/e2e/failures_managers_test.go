package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/demo/player"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/manager/reconcile"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/providers/memory"
	"github.com/worldtree/worldtree/providers/process"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// hooked lets a test act between a container's start and the record of it.
type hooked struct {
	providers.Provider
	started func()
}

func (h hooked) Start(ctx context.Context, id string, b providers.Build, a providers.Assignment) (providers.Container, error) {
	c, err := h.Provider.Start(ctx, id, b, a)
	h.started()
	return c, err
}

func TestAProcessWhoseStartWasNeverRecordedIsAdoptedAndAnOrphanIsStopped(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	require.NoError(t, err)
	dir := t.TempDir()
	open := func() *process.Provider {
		p, err := process.New(process.Options{Installation: "test", Dir: dir, Host: "127.0.0.1", PortLow: 23000, PortHigh: 23999})
		require.NoError(t, err)
		return p
	}
	var w *worldtest.World
	started := make(chan struct{}, 8)
	p := &hooked{Provider: open(), started: func() {
		w.DatabaseWire.Cut() // to the database, this is the manager's death
		started <- struct{}{}
	}}
	file := strings.Replace(worldtest.Plain, "command: [game]", fmt.Sprintf("command: [%q, game]", self), 1)
	w = worldtest.New(t, file, worldtest.Relayed(), worldtest.Providers(reconcile.Provider{Name: "process", Provider: p}))
	_, _ = w.Player("ada").Join(t.Context(), "home", wire.Join{}, 0) // its answer races the cut
	<-started
	w.Stop()
	require.Equal(t, 1, w.Count(`SELECT count(*) FROM game_server_containers WHERE state = 'requested'`))

	p.Provider = open()
	orphan := providers.Build{Name: "game", Command: []string{self, "game"}}
	_, err = p.Provider.Start(t.Context(), "00000000-0000-7000-8000-000000000000", orphan, providers.Assignment{URL: w.URL, Token: "none", InstanceID: "none"})
	require.NoError(t, err)
	w.DatabaseWire.Restore()
	w.Start()

	seat := w.Seat("ada", "home")
	ada, err := player.Dial(t.Context(), seat.Connection.URL, seat.Ticket)
	require.NoError(t, err)
	defer ada.Close()
	require.Equal(t, 1, w.Count(`SELECT count(*) FROM game_server_containers`))
	w.Eventually("the orphan to go", func() bool {
		listed, err := p.List(t.Context())
		require.NoError(t, err)
		return len(listed) == 1
	})
}

func TestARestartStormBacksOffAcrossARestart(t *testing.T) {
	t.Parallel()
	file := worldtest.Worlds("max_players: 4", "always_on: true, map: Lava")
	w := worldtest.New(t, strings.Replace(file, "build: game", "build: game\n    maps: [Meadow, Lava]", 1), worldtest.Play(func(g *worldtest.Game) error {
		if g.Assignment.Map == "Lava" {
			return errors.New("exit status 1")
		}
		return g.Auto()
	}))
	failed := func() int { return w.Count(`SELECT count(*) FROM game_server_instances WHERE state = 'failed'`) }
	for n := 2; n < 10; n++ {
		w.Eventually("the next failure", func() bool { return failed() >= n })
		w.Advance(min(time.Second<<(n-2), time.Minute))
	}
	w.Eventually("the tenth failure", func() bool { return failed() >= 10 })
	w.Settle()
	before := len(w.Games())
	w.Restart()
	w.Advance(10 * time.Second)
	require.Len(t, w.Games(), before)
	w.Enter("ada", "other")
	w.Advance(50 * time.Second)
	w.Eventually("a start within a minute", func() bool { return len(w.Games()) == before+2 })
}

func TestTheLastSaveOutlivesADrainAndARestart(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain)
	g, seat := w.Wake("ada", "home")
	g.Admit(seat.Ticket)
	w.Archive("home")
	g.Expect("drain")
	w.AwaitReason("bob", "home", wire.ReasonStopping)
	w.Restart()
	require.Equal(t, 1012, g.Link().Closed())
	w.Advance(9 * time.Minute)
	require.True(t, g.Running())

	g.Hello()
	g.Expect("drain")
	g.Send(`{"type":"save","scope":"world","key":"k","data":"last"}`)
	g.Send(`{"type":"leave","player":"ada","visit":1,"data":"bye"}`)
	g.Done()
	g.Exit("exit status 0")
	require.Equal(t, "test", w.AwaitInstance(g.Assignment.InstanceID, wire.Stopped).Reason)
	next, seat := w.Wake("ada", "home")
	require.Equal(t, `"last"`, string(next.Load("world", "k").Data))
	require.Equal(t, `"bye"`, string(next.Admit(seat.Ticket).Data))
}

// ArchiveAll is what Ctrl-C does in `worldtree dev`.
func TestCtrlCWaitsForTheLastSave(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain)
	g, _ := w.Wake("ada", "home")
	deaf, _ := w.Wake("bob", "other")
	ended := make(chan error, 1)
	go func() { ended <- w.Server.ArchiveAll(t.Context(), "shutdown") }()
	g.Expect("drain")
	deaf.Expect("drain")
	w.Advance(8 * time.Minute)
	require.True(t, g.Running())
	g.Save("world", "k", 0, `"last"`).Is("saved")
	g.Done()
	g.AwaitStop()
	require.True(t, deaf.Running())
	require.Empty(t, ended)

	w.Advance(2 * time.Minute)
	deaf.AwaitStop()
	require.NoError(t, <-ended)
	w.Restart()
	next, _ := w.Wake("ada", "home")
	require.Equal(t, `"last"`, string(next.Load("world", "k").Data))
}

func TestAFailingStartBacksOffOnlyWhileSomebodyWaits(t *testing.T) {
	t.Parallel()
	for _, end := range []string{"giving up", "an archive"} {
		t.Run(end, func(t *testing.T) {
			t.Parallel()
			w := worldtest.New(t, worldtest.Plain, worldtest.Play(func(*worldtest.Game) error { return errors.New("exit status 1") }))
			failed := func() int { return w.Count(`SELECT count(*) FROM game_server_instances WHERE state = 'failed'`) }
			for n := 2; n <= 8; n++ {
				w.Eventually("the next failure", func() bool { w.Join("ada", "home"); return failed() >= n })
				if n < 8 {
					w.Advance(time.Second << (n - 2))
				}
			}
			w.Advance(10 * time.Second) // of a minute
			require.Equal(t, world.StartFailed, w.AwaitReason("ada", "home", wire.ReasonStartFailed).Detail)
			require.Len(t, w.Games(), 8)

			if end == "an archive" {
				first := w.History("home")[0].ID
				w.Archive("home")
				w.Eventually("the archive", func() bool {
					return w.Count(`SELECT count(*) FROM game_server_collections WHERE id = $1 AND state = 'archived'`, first) == 1
				})
				return
			}
			require.NoError(t, w.Player("ada").GiveUp(t.Context(), "home"))
			w.Advance(10 * time.Minute)
			w.AwaitProxy("home", wire.Sleeping)
			require.Len(t, w.Games(), 8)
			w.AwaitNoContainers()
		})
	}
}

func TestGamesAreGivenTheManagersURLAsItIs(t *testing.T) {
	t.Parallel()
	for _, given := range []string{"http://[::1]:7400", "https://localhost/a%20b/worlds"} {
		t.Run(given, func(t *testing.T) {
			t.Parallel()
			w := worldtest.New(t, worldtest.Plain, worldtest.ManagerURL(given)) // its games dial nothing
			w.Join("ada", "home")
			require.Equal(t, given, w.NextGame().Assignment.Values()[wire.KeyURL])
		})
	}
}

func TestOddAddressesWorkAsGiven(t *testing.T) {
	t.Parallel()
	for host, want := range map[string]string{"2001:db8::1": "ws://[2001:db8::1]:1/?voice=2", "game.example": "ws://game.example:1/?voice=2"} {
		t.Run(host, func(t *testing.T) {
			t.Parallel()
			var manager atomic.Pointer[url.URL]
			front := httptest.NewServer(http.StripPrefix("/worlds", &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(manager.Load()) }}))
			t.Cleanup(front.Close)
			address := worldtest.Address(func(c *providers.Container) { c.Host, c.Ports = host, map[string]int{"game": 1, "voice": 2} })
			file := strings.NewReplacer("7777/tcp", "7777/tcp, voice: 7778/udp", "{port.game}", "{port.game}/?voice={port.voice}").Replace(worldtest.Plain)
			w := worldtest.New(t, file, worldtest.Auto(), worldtest.ManagerURL(front.URL+"/worlds/"), address)
			target, err := url.Parse(w.URL)
			require.NoError(t, err)
			manager.Store(target)
			require.Equal(t, want, w.Seat("ada", "home").Connection.URL)
		})
	}
}

func TestAnEmptiedRedisIsRefilled(t *testing.T) {
	t.Parallel()
	own := stores.OwnRedis(t)
	w := worldtest.New(t, worldtest.Worlds("max_players: 2", ""), worldtest.Auto(), worldtest.Redis(own.URL))
	g, ada := w.Enter("ada", "home")
	lost := w.Seat("bob", "home")

	options, err := redis.ParseURL(own.URL)
	require.NoError(t, err)
	cache := redis.NewClient(options)
	defer cache.Close()
	require.NoError(t, errors.Join(cache.FlushAll(t.Context()).Err(), cache.ScriptFlush(t.Context()).Err()))

	g.TryAdmit(lost.Ticket).Refused(wire.BadTicket)
	w.Enter("cy", "home")
	w.AwaitReason("bob", "home", wire.ReasonFull)
	g.Leave(ada, "").Is("left")
	w.Enter("bob", "home")
	require.Len(t, w.Games(), 1)
}

func TestAnOutageIsAnswered503AndEndsNoGame(t *testing.T) {
	t.Parallel()
	for _, store := range []string{"PostgreSQL", "Redis"} {
		t.Run(store, func(t *testing.T) {
			t.Parallel()
			w := worldtest.New(t, worldtest.Plain, worldtest.Auto(), worldtest.Relayed())
			g, ada := w.Enter("ada", "home")
			cable := map[string]*stores.Wire{"PostgreSQL": w.DatabaseWire, "Redis": w.RedisWire}[store]
			cable.Cut()
			refusal := w.Do("POST", "/v1/proxies/other/join", w.Token(auth.Player, "bob"), nil)
			require.Equal(t, http.StatusServiceUnavailable, refusal.Status, "%s", refusal.Body)
			if store == "PostgreSQL" {
				g.Save("world", "k", 0, "1").Refused(wire.Unavailable)
			}
			w.Eventually("the outage to be seen", func() bool { return w.Server.Backend.Health.Outage() > 0 })

			cable.Restore()
			w.Eventually("the outage to end", func() bool { return w.Server.Backend.Health.Outage() == 0 })
			w.Enter("bob", "other")
			g.Leave(ada, "1").Is("left")
		})
	}
}

// slowToStop outlasts the sweep's stops, which have a timeout, until the manager stops.
type slowToStop struct{ providers.Provider }

func (p slowToStop) Stop(ctx context.Context, id string, grace time.Duration) error {
	if grace > 0 {
		<-ctx.Done()
		return ctx.Err()
	}
	return p.Provider.Stop(ctx, id, grace)
}

func TestCtrlCLeavesNoContainerThatHasEnded(t *testing.T) {
	t.Parallel()
	p := slowToStop{memory.New(func(context.Context, providers.Container, providers.Build, providers.Assignment) error {
		return errors.New("exit status 1")
	})}
	w := worldtest.New(t, worldtest.Plain, worldtest.Providers(reconcile.Provider{Name: "memory", Provider: p}))
	w.Join("ada", "home")
	w.Eventually("a container to end", func() bool {
		return w.Count(`SELECT count(*) FROM game_server_containers WHERE state = 'gone'`) > 0
	})
	require.NoError(t, w.Server.ArchiveAll(t.Context(), "shutdown"))
	listed, err := p.List(t.Context())
	require.NoError(t, err)
	require.Empty(t, listed)
}

// unanswered starts a container, fails once it is told to, and lists nothing from then on.
type unanswered struct {
	providers.Provider
	fail, failed chan struct{}
}

func (p unanswered) Start(ctx context.Context, id string, b providers.Build, a providers.Assignment) (providers.Container, error) {
	_, err := p.Provider.Start(ctx, id, b, a)
	<-p.fail
	close(p.failed)
	return providers.Container{}, errors.Join(err, errors.New("its answer was lost"))
}

func (p unanswered) List(ctx context.Context) ([]providers.Container, error) {
	select {
	case <-p.failed:
		return nil, errors.New("it is unreachable")
	default:
		return p.Provider.List(ctx)
	}
}

func TestAStartThatFailsLateEndsNoGameThatASweepHasAdopted(t *testing.T) {
	t.Parallel()
	p := unanswered{fail: make(chan struct{}), failed: make(chan struct{})}
	p.Provider = memory.New(func(context.Context, providers.Container, providers.Build, providers.Assignment) error {
		<-t.Context().Done()
		return nil
	})
	w := worldtest.New(t, worldtest.Plain, worldtest.Providers(reconcile.Provider{Name: "memory", Provider: p}))
	fail := sync.OnceFunc(func() { close(p.fail) })
	defer fail()
	w.Join("ada", "home")
	const running = `SELECT count(*) FROM game_server_containers WHERE state = 'running' AND NOT provider_fault`
	w.Eventually("a sweep to adopt it", func() bool {
		w.Server.Backend.Bus.Local(bus.Hint{Kind: bus.Sweep})
		return w.Count(running) == 1
	})
	fail()
	w.Stop() // which waits for the start's outcome to be recorded
	require.Equal(t, 1, w.Count(running))
}
