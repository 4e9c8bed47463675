package checkgame_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/cli/checkgame"
	"github.com/worldtree/worldtree/internal/demo"
	"github.com/worldtree/worldtree/internal/testkit/leaks"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// The test binary is also each game and client.
func TestMain(m *testing.M) {
	var err error
	switch append(os.Args, "")[1] {
	case "demo":
		err = demo.Run(context.Background())
	case "saver":
		err = game.Run(context.Background(), playSaver)
	case "sketch":
		playSketch(os.Args[2], os.Args[3:])
	case "client":
		_ = checkgame.Protocols["line"](context.Background(), os.Args[2], os.Args[3])
	default:
		leaks.Main(m)
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

// playSaver is ready only if saves of both kinds work. Its players bring their tickets in the URL.
func playSaver(ctx context.Context, i game.Instance) error {
	s, err := game.Connect(ctx, i.Assignment, game.Options{})
	if err != nil {
		return err
	}
	path := os.Getenv("SAVE")
	_, none := s.LoadFile(ctx, wire.ScopeWorld, "map", path)
	_, first := s.SaveBytes(ctx, wire.ScopeWorld, "map", 0, strings.NewReader("hills"), 5)
	_, loaded := s.LoadFile(ctx, wire.ScopeWorld, "map", path)
	_, stale := s.Save(ctx, wire.ScopeWorld, "map", 0, "flat")
	revision, second := s.Save(ctx, wire.ScopeWorld, "map", 1, "flat")
	if got := fmt.Sprintln(none, first, loaded, game.CodeOf(stale), revision, second); got != "<nil> <nil> <nil> conflict 2 <nil>\n" {
		return fmt.Errorf("saves: %s", got)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:"+os.Getenv("PORT_GAME"))
	if err != nil {
		return err
	}
	s.Ready()
	return http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := s.Admit(ctx, r.URL.Query().Get("ticket")); err == nil {
			conn, _ := websocket.Accept(w, r, nil)
			_, _, _ = conn.Read(ctx)
		}
	}))
}

var lastPort atomic.Int32

func options(args ...string) checkgame.Options {
	return checkgame.Options{
		Build: providers.Build{Command: append([]string{os.Args[0]}, args...)}, Zone: "commons", Map: "Meadow", Protocol: "line",
		Timeout: 10 * time.Second, StartTimeout: time.Minute, Drain: 10 * time.Second, FirstPort: 25000 + int(lastPort.Add(15)),
	}
}

func sketched(mistakes ...string) checkgame.Options {
	return options(append([]string{"sketch", "{port.game}"}, mistakes...)...)
}

func run(t *testing.T, o checkgame.Options) (results []checkgame.Result) {
	require.NoError(t, checkgame.Run(t.Context(), o, func(r checkgame.Result) { results = append(results, r) }))
	return results
}

func allPass(t *testing.T, results []checkgame.Result) {
	for _, r := range results {
		assert.Equal(t, checkgame.Passed, r.Outcome, "%s: %s %+v", r.Step, r.Detail, r.Fault)
	}
}

// person does as they are told, and gives the same answer to every question.
func person(t *testing.T, answers string) checkgame.Options {
	o := sketched()
	o.Protocol, o.Only = "", []string{"bad-ticket"}
	o.Answers = strings.NewReader(strings.Repeat(answers, 3)) // a step may run again after a stall
	o.Tell = func(text string) {
		if told := regexp.MustCompile(`connect to (\S+) with the ticket (\S+)`).FindStringSubmatch(text); told != nil {
			go func() { _ = checkgame.Protocols["line"](t.Context(), told[1], told[2]) }()
		}
	}
	return o
}

// Every case runs at once, whatever -parallel says, since they spend their time waiting for heartbeats.
func TestCheck(t *testing.T) {
	t.Setenv("WORLDTREE_SECRET", "the sketch crashes if it sees this")
	var cases sync.WaitGroup
	defer cases.Wait()
	each := func(name string, test func(*testing.T)) { cases.Go(func() { t.Run(name, test) }) }

	each("the demo passes", func(t *testing.T) {
		o := options("demo")
		o.Protocol = "demo"
		results := run(t, o)
		require.Len(t, results, len(checkgame.Steps()))
		allPass(t, results)
		assert.Contains(t, results[0].Detail, "Authorization header")
	})
	each("a game with an auth message and a client of its own passes", func(t *testing.T) {
		o := sketched("auth")
		o.Protocol, o.Client = "", []string{os.Args[0], "client", "{host}:{port}", "{ticket}"}
		results := run(t, o)
		require.Len(t, results, len(checkgame.Steps()))
		allPass(t, results)
		assert.Contains(t, results[0].Detail, "auth message")
	})
	each("saves work, and a ticket comes in the URL", func(t *testing.T) {
		o, path := options("saver"), t.TempDir()+"/map"
		o.Protocol, o.Only, o.Build.Env = "query", []string{"bad-ticket"}, map[string]string{"SAVE": path}
		allPass(t, run(t, o))
		saved, _ := os.ReadFile(path)
		assert.Equal(t, "hills", string(saved))
	})
	for answers, want := range map[string]checkgame.Outcome{"what\nY\n": checkgame.Passed, "n\n": checkgame.Failed, "": checkgame.NotRun} {
		each("a person's answer makes it "+string(want), func(t *testing.T) {
			results := run(t, person(t, answers))
			require.Len(t, results, 5)
			allPass(t, results[:4])
			assert.Equal(t, want, results[4].Outcome)
		})
	}
	each("with nobody there, no step with a player passes", func(t *testing.T) {
		o := person(t, "")
		o.Tell, o.StartTimeout = func(string) {}, 15*time.Second
		results := run(t, o)
		assert.Equal(t, checkgame.NotRun, results[3].Outcome)
		assert.Contains(t, results[3].Detail, "nobody brought the ticket")
		assert.Equal(t, checkgame.Result{Step: "bad-ticket", Outcome: checkgame.NotRun, Detail: "it needs admission to pass"}, results[4])
	})
	each("a step after a failure gets a fresh game", func(t *testing.T) {
		o := sketched("lists anybody")
		o.Only = []string{"bad-ticket", "exit"}
		results := run(t, o)
		require.Len(t, results, 7)
		assert.Equal(t, checkgame.Failed, results[4].Outcome)
		allPass(t, results[5:])
	})
	for _, after := range []string{"heartbeat", "drain"} {
		each("a check that stalls after "+after+" does not blame the game", func(t *testing.T) {
			// Such a game passes these steps only on a link that it never drops.
			o := sketched("never redials")
			o.Only = []string{"exit"}
			var results []checkgame.Result
			require.NoError(t, checkgame.Run(t.Context(), o, func(r checkgame.Result) {
				if results = append(results, r); r.Step == after {
					time.Sleep(5 * time.Second) // the game drops its link after three heartbeats
				}
			}))
			require.Len(t, results, 6)
			allPass(t, results)
		})
	}
	each("an interrupt leaves no game", func(t *testing.T) {
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		o, address := person(t, ""), ""
		o.Tell = func(text string) {
			address = regexp.MustCompile(`127\S+`).FindString(text)
			interrupt()
		}
		require.ErrorIs(t, checkgame.Run(ctx, o, func(checkgame.Result) {}), context.Canceled)
		require.NotEmpty(t, address)
		_, err := net.Dial("tcp", address)
		assert.Error(t, err)
	})

	manual, err := os.ReadFile("../../../docs/link.md")
	require.NoError(t, err)
	for _, c := range []struct{ mistake, step, section, words string }{
		{"crash", "link", "connecting", `came it ended: exit status 3: map not found, token \*+`},
		{"drops the prefix", "link", "connecting", `came a dial to /v1/link`},
		{"no token", "link", "connecting", `JWT_TOKEN in an Authorization header, or in an auth message`},
		{"no hello", "link", "hello", `hello first on every link; came {"type":"ready"}`},
		{"no heartbeats", "heartbeat", "heartbeat", `a heartbeat every heartbeat_seconds.*came none`},
		{"own interval", "heartbeat", "heartbeat", `Take the interval from start`},
		{"small buffer", "unknown-message", "messages", `the game dropped it.*raise the read limit`},
		{"second link", "unknown-message", "messages", `the game dropped it: it dialled again`},
		{"port closed", "admission", "admit", `came none, and the player's connection ended.*before you send ready`},
		{"line end", "admission", "admit", `came one with ".*\\n".*unchanged`},
		{"float visit", "admission", "heartbeat", `visit in heartbeat to be a whole number; came .*"visit":7010\.0`},
		{"string visit", "admission", "heartbeat", `visit in heartbeat to be a whole number; came .*"visit":"7010"`},
		{"omits", "admission", "heartbeat", `the roster to list {"player":"ann","visit":7010}; came {"players":\[\]`},
		{"lists anybody", "bad-ticket", "admit", `"guest".*never after bad_ticket`},
		{"lets anybody stay", "bad-ticket", "admit", `disconnected after bad_ticket; came they stayed connected`},
		{"redials once", "dropped-link", "redialling", `one dial, which got 503, and no other`},
		{"empty hello", "dropped-link", "hello", `Keep the roster across links`},
		{"ready once", "dropped-link", "redialling", `ready again on the new link; came none`},
		{"kicks on a drop", "dropped-link", "redialling", `ann to stay connected`},
		{"trusts silence", "silent-link", "redialling", `came no dial.*three heartbeats`},
		{"evicts any visit", "eviction", "evict", `Match visit as well as player`},
		{"ignores evict", "eviction", "evict", `a leave for visit 7010 of ann after evict; came none`},
		{"forgets early", "eviction", "heartbeat", `in the roster until left comes`},
		{"keeps", "eviction", "leave", `ann to be out of the roster after left`},
		{"stays connected", "eviction", "evict", `ann to be disconnected after evict`},
		{"no resend", "lost-request", "redialling", `the unanswered leave to be sent again`},
		{"no retry", "lost-request", "errors", `sent again after the error unavailable`},
		{"early done", "drain", "drain-and-done", `done while this had no answer: .*"leave"`},
		{"no leaves", "drain", "drain-and-done", `a leave for ann before done`},
		{"late done", "drain", "drain-and-done", `done within the drain's 10 seconds; came none by the deadline`},
		{"ignores 4410", "exit", "drain-and-done", `exit after the close code 4410; came it still ran`},
		{"ignores 4410", "close-4410", "connecting", `exit after the close code 4410; came it still ran`},
		{"ignores 410", "status-410", "connecting", `exit after its redial was refused with 410`},
	} {
		each(c.mistake+" fails "+c.step, func(t *testing.T) {
			o := sketched(c.mistake)
			o.Only = []string{c.step}
			results := run(t, o)
			allPass(t, results[:len(results)-1])
			last := results[len(results)-1]
			require.Equal(t, checkgame.Failed, last.Outcome, last.Detail)
			assert.Regexp(t, c.words, last.Error()+" "+last.Remedy)
			assert.Equal(t, "docs/link.md#"+c.section, last.See)
			assert.True(t, strings.Contains(strings.ToLower(string(manual)), "# "+strings.ReplaceAll(c.section, "-", " ")+"\n"), "the manual has no such section")
		})
	}
}
