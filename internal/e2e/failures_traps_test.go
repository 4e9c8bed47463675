package e2e_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/manager/reconcile"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// meddledRedis returns the URL of a Redis whose commands first pass through meddle, which may change their words.
func meddledRedis(t *testing.T, meddle func(direct *redis.Client, command []string)) string {
	own, err := url.Parse(stores.OwnRedis(t).URL)
	require.NoError(t, err)
	options, err := redis.ParseURL(own.String())
	require.NoError(t, err)
	direct := redis.NewClient(options)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = listener.Close(), direct.Close() })
	pass := func(from net.Conn) {
		defer from.Close()
		to, err := net.Dial("tcp", options.Addr)
		if err != nil {
			return
		}
		defer to.Close()
		go func() { _, _ = io.Copy(from, to) }()
		for in := bufio.NewReader(from); ; {
			command, err := readCommand(in)
			if err != nil {
				return
			}
			meddle(direct, command)
			out := fmt.Appendf(nil, "*%d\r\n", len(command))
			for _, word := range command {
				out = fmt.Appendf(out, "$%d\r\n%s\r\n", len(word), word)
			}
			_, _ = to.Write(out)
		}
	}
	go func() {
		for from, err := listener.Accept(); err == nil; from, err = listener.Accept() {
			go pass(from)
		}
	}()
	own.Host = listener.Addr().String()
	return own.String()
}

func readCommand(in *bufio.Reader) (command []string, err error) {
	var words, size int
	for _, err = fmt.Fscanf(in, "*%d\n", &words); err == nil && len(command) < words; {
		if _, err = fmt.Fscanf(in, "$%d\n", &size); err == nil {
			word := make([]byte, size+len("\r\n"))
			_, err = io.ReadFull(in, word)
			command = append(command, string(word[:size]))
		}
	}
	return command, err
}

func TestEveryScriptMayRunTwice(t *testing.T) {
	t.Parallel()
	var repeated atomic.Int64
	twice := meddledRedis(t, func(direct *redis.Client, command []string) {
		if strings.HasPrefix(command[0], "eval") {
			var args []any
			for _, word := range command {
				args = append(args, word)
			}
			if direct.Do(context.Background(), args...).Err() == nil { // the run whose reply was lost
				repeated.Add(1)
			}
		}
	})
	w := worldtest.New(t, worldtest.Worlds("max_players: 2", ""), worldtest.Auto(), worldtest.Redis(twice))
	g, ada := w.Enter("ada", "home")
	bob := w.Seat("bob", "home")
	for place, player := range []string{"cy", "di", "eve"} {
		require.Equal(t, place+1, w.AwaitReason(player, "home", wire.ReasonFull).Position)
	}
	require.NoError(t, w.Player("cy").GiveUp(t.Context(), "home"))
	admitted := g.Admit(bob.Ticket)
	g.TryAdmit(bob.Ticket).Refused(wire.BadTicket)

	g.Leave(ada, "").Is("left")
	_, di := w.Enter("di", "home")
	require.Equal(t, 1, w.AwaitReason("eve", "home", wire.ReasonFull).Position, "one goodbye frees one seat")
	require.NoError(t, w.Player("eve").GiveUp(t.Context(), "home"))
	g.Leave(admitted, "").Is("left")
	g.Leave(di, "").Is("left")
	w.Advance(6 * time.Minute)
	w.AwaitProxy("home", wire.Sleeping)
	require.Len(t, w.Games(), 1)
	require.Greater(t, repeated.Load(), int64(10))
}

func TestReplicasThatHearNoHintStillAgree(t *testing.T) {
	t.Parallel()
	var deafened atomic.Int64
	deaf := meddledRedis(t, func(_ *redis.Client, command []string) {
		if strings.HasSuffix(command[0], "subscribe") && len(command) > 1 {
			command[1] += ":nobody"
			deafened.Add(1)
		}
	})
	w := worldtest.New(t, worldtest.Plain, worldtest.Redis(deaf))
	other := w.AddReplica()
	w.Eventually("both to subscribe", func() bool { return deafened.Load() >= 2 })
	other.Join("ada", "home")
	g := w.NextGame()
	g.Boot()
	g.Admit(other.Seat("ada", "home").Ticket)

	w.Seat("bob", "home") // so this replica has the proxy in its cache
	_, err := other.Admin().UpdateProxy(t.Context(), "home", wire.ProxyPatch{Password: new("swordfish")})
	require.NoError(t, err)
	_, err = w.Player("cy").Join(t.Context(), "home", wire.Join{}, 0)
	require.Equal(t, wire.PasswordRequired, client.CodeOf(err))

	_, err = other.Admin().Archive(t.Context(), g.Hello().CollectionID, wire.Stop{}, 0)
	require.NoError(t, err)
	g.Expect("drain")
	g.Done()
	g.AwaitStop()
}

func TestAnExitThatNoWatchReportsIsFound(t *testing.T) {
	t.Parallel()
	unwatched := &hooked{started: func() {}} // it has no Watch
	w := worldtest.New(t, worldtest.Plain, worldtest.Providers(reconcile.Provider{Name: "unwatched", Provider: unwatched}), func(w *worldtest.World) { unwatched.Provider = w.Memory })
	w.Join("ada", "home")
	g := w.NextGame()
	w.Settle()
	g.Exit("exit status 3")
	require.Contains(t, w.AwaitInstance(g.Assignment.InstanceID, wire.Failed).Reason, "exit status 3")
}

func TestARedisCallEndsAtItsDeadline(t *testing.T) {
	t.Parallel()
	patient, err := url.Parse(stores.OwnRedis(t).URL)
	require.NoError(t, err)
	patient.RawQuery = "read_timeout=1m" // so that only the context can end a call in time
	w := worldtest.New(t, worldtest.Plain, worldtest.Redis(patient.String()), worldtest.Relayed())
	w.RedisWire.Freeze()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	ended := make(chan error, 1)
	go func() { ended <- w.Server.Backend.Seats.Probe(ctx) }()
	select {
	case err := <-ended:
		require.Error(t, err)
	case <-time.After(worldtest.Timeout):
		t.Fatal("the call outlived its deadline")
	}
}

func TestSeatsAndWorldsExpireOnARedisThatExpiresNothing(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Worlds("max_players: 1", ""), worldtest.Auto(), worldtest.Miniredis())
	seat := w.Seat("ada", "home")
	w.Advance(2 * time.Minute)
	w.Game(seat.InstanceID).TryAdmit(seat.Ticket).Refused(wire.BadTicket)
	g, bob := w.Enter("bob", "home")
	g.Leave(bob, "").Is("left")
	w.Advance(6 * time.Minute)
	w.AwaitProxy("home", wire.Sleeping)
}

// A pong shows that the socket got through the middleware, and that something reads it.
func TestSocketsAnswerPingsAndCarryLargeMessages(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain)
	g, _ := w.Wake("ada", "home")
	large := `"` + strings.Repeat("x", 1<<20) + `"`
	g.Save("world", "k", 0, large).Is("saved")
	require.Len(t, g.Load("world", "k").Data, len(large))

	for path, token := range map[string]string{"/v1/link": g.Assignment.Token, "/v1/events": w.Token(auth.Player, "ada")} {
		ctx, cancel := context.WithTimeout(t.Context(), worldtest.Timeout)
		defer cancel()
		conn, _, err := websocket.Dial(ctx, w.URL+path, &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + token}}}) //nolint:bodyclose // Dial does
		require.NoError(t, err)
		go func() {
			for err := error(nil); err == nil; {
				_, _, err = conn.Read(ctx)
			}
		}()
		require.NoError(t, conn.Ping(ctx), path)
	}
}

// At client-go's default of 5 a second, these would need 38 s and miss their deadline.
func TestABurstOfClusterCallsIsNotThrottled(t *testing.T) {
	t.Parallel()
	_, p := fakeCluster(t, "eu")
	ctx, cancel := context.WithTimeout(t.Context(), worldtest.Timeout)
	defer cancel()
	for n := range 200 {
		require.NoError(t, p.Provider.Stop(ctx, fmt.Sprint("gone-", n), 0))
	}
}

// projectFiles returns the project's files whose names match, joined.
func projectFiles(t *testing.T, name *regexp.Regexp) string {
	var all strings.Builder
	require.NoError(t, filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == "node_modules" || path != "../.." && strings.HasPrefix(entry.Name(), ".")):
			return filepath.SkipDir
		case name.MatchString(filepath.ToSlash(path)):
			text, err := os.ReadFile(path)
			all.Write(text)
			return err
		}
		return nil
	}))
	return all.String()
}

func TestNoQueryNeedsASession(t *testing.T) {
	t.Parallel()
	sql := projectFiles(t, regexp.MustCompile(`\.sql$|/internal/infra/postgres/[a-z]+\.go$`))
	require.True(t, strings.Contains(sql, "pg_advisory_xact_lock"), "the locks are among what was read")
	require.Empty(t, regexp.MustCompile(`pg_(try_)?advisory_lock|\bLISTEN \w`).FindAllString(sql, -1))
}

func TestTheFailuresPageNamesRealTests(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/failures.md")
	require.NoError(t, err)
	tests := projectFiles(t, regexp.MustCompile(`_test\.go$`))
	named := regexp.MustCompile("`((?:Test|Fuzz)\\w+)`").FindAllStringSubmatch(string(page), -1)
	require.NotEmpty(t, named)
	for _, name := range named {
		require.True(t, strings.Contains(tests, "\nfunc "+name[1]+"("), "there is no %s", name[1])
	}
}
