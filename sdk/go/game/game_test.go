package game_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/leaks"
	"github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/game/gametest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestMain(m *testing.M) { leaks.Main(m) }

var quiet = slog.New(slog.DiscardHandler)

// begin runs a call while the test plays the manager. The function it returns waits for the result.
func begin[T any](t *testing.T, call func() (T, error)) func() (T, error) {
	var v T
	done := make(chan error, 1)
	go func() {
		var err error
		v, err = call()
		done <- err
	}()
	return func() (T, error) {
		err := gametest.Await(t, done)
		return v, err
	}
}

func async(call func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- call() }()
	return done
}

func connect(t *testing.T, m *gametest.Manager, options game.Options) (*game.Server, *gametest.Link) {
	options.Logger = quiet
	connected := begin(t, func() (*game.Server, error) { return game.Connect(t.Context(), m.Assignment, options) })
	link := m.Greet()
	s, err := connected()
	require.NoError(t, err)
	t.Cleanup(s.Close)
	return s, link
}

func admit(t *testing.T, s *game.Server, link *gametest.Link) *game.Visit {
	admitted := begin(t, func() (*game.Visit, error) { return s.Admit(t.Context(), "ticket") })
	link.Reply(link.Expect("admit"), "admitted", `"player":"ann","visit":7`)
	v, err := admitted()
	require.NoError(t, err)
	return v
}

const ann = `[{"player":"ann","visit":7}]`

func TestRedialRepeatsRosterAndReady(t *testing.T) {
	m := gametest.New(t)
	back := make(chan bool, 1)
	s, link := connect(t, m, game.Options{OnRedial: func(*game.Server) { back <- true }})
	require.Equal(t, "[]", link.Hello.Field("players"))
	require.Equal(t, "commons:alpha", s.Start().Channel)
	s.Ready()
	link.Expect("ready")
	admit(t, s, link)
	s.SetJoinable(false)
	require.Equal(t, "false", link.Expect("heartbeat").Field("joinable"))

	link.Drop()
	link = m.Greet()
	require.Equal(t, ann, link.Hello.Field("players"))
	require.Equal(t, "false", link.Hello.Field("joinable"))
	link.Expect("ready")
	gametest.Await(t, back)
}

func TestSilenceCausesARedial(t *testing.T) {
	t.Parallel()
	m := gametest.New(t)
	m.Start.HeartbeatSeconds = 1
	_, link := connect(t, m, game.Options{})
	link.Expect("heartbeat")
	link.Send(`{"type":"heartbeat"}`)
	for range 3 {
		link.Expect("heartbeat")
	}
	m.Greet()
}

func TestRefusedReadyIsRepeated(t *testing.T) {
	t.Parallel()
	m := gametest.New(t)
	m.Start.HeartbeatSeconds = 1
	s, link := connect(t, m, game.Options{})
	s.Ready()
	link.Refuse(link.Expect("ready"), wire.Unavailable)
	link.Expect("ready")
}

func TestOver(t *testing.T) {
	for name, end := range map[string]func(*gametest.Manager, *gametest.Link){
		"close code": func(_ *gametest.Manager, l *gametest.Link) { l.End() },
		"status":     func(m *gametest.Manager, l *gametest.Link) { m.Status.Store(http.StatusGone); l.Drop() },
	} {
		t.Run(name, func(t *testing.T) {
			m := gametest.New(t)
			s, link := connect(t, m, game.Options{})
			loaded := begin(t, func() (wire.Save, error) { return s.Load(t.Context(), "world", "k") })
			link.Expect("load")
			end(m, link)
			gametest.Await(t, s.Over())
			_, err := loaded()
			require.ErrorIs(t, err, game.ErrOver)
		})
	}
}

func TestConnectSaysWhatIsWrong(t *testing.T) {
	m := gametest.New(t)
	_, err := game.Connect(t.Context(), wire.Assignment{URL: m.Assignment.URL, Token: "wrong"}, game.Options{})
	require.Equal(t, wire.Unauthenticated, game.CodeOf(err))
	_, err = game.Connect(t.Context(), wire.Assignment{URL: "worldtree:7400"}, game.Options{})
	require.ErrorContains(t, err, "WORLDTREE_URL")

	t.Setenv(wire.KeyURL, "")
	_, err = game.FromEnv()
	require.ErrorContains(t, err, "WORLDTREE_URL is not set")
	t.Setenv("PORT_VOICE_CHAT", "70000")
	_, err = game.Port("voice-chat")
	require.ErrorContains(t, err, "from 1 to 65535")
}

func TestHTTPSOnIPv6(t *testing.T) {
	m := gametest.New(t)
	server := httptest.NewUnstartedServer(m)
	if listener, err := net.Listen("tcp", "[::1]:0"); err == nil {
		require.NoError(t, server.Listener.Close())
		server.Listener = listener
	}
	server.StartTLS()
	t.Cleanup(server.Close)
	t.Log("the manager is at", server.URL)
	m.Assignment.URL = server.URL + "/prefix"
	s, _ := connect(t, m, game.Options{HTTPClient: server.Client()})
	require.Equal(t, "Meadow", s.Start().Map)
}

func TestSavesTravelUnchanged(t *testing.T) {
	s, link := connect(t, gametest.New(t), game.Options{})
	data := `{"z":"<a&b>\u0000","a":12345678901234567890,"pad":"` + strings.Repeat("<", 100<<10) + `"}`
	saved := begin(t, func() (int64, error) { return s.Save(t.Context(), "world", "k", 0, json.RawMessage(data)) })
	save := link.Expect("save")
	require.Equal(t, data, save.Field("data"))
	link.Refuse(save, wire.Unavailable)
	link.Reply(link.Expect("save"), "saved", `"revision":1`)
	revision, err := saved()
	require.NoError(t, err)
	require.EqualValues(t, 1, revision)

	_, err = s.Save(t.Context(), "world", "k", 1, strings.Repeat("x", wire.MaxSave))
	require.ErrorIs(t, err, game.ErrTooLarge)
	_, err = s.Save(t.Context(), "world", "k", 1, json.RawMessage("\"\xff\""))
	require.ErrorContains(t, err, "UTF-8")

	loaded := begin(t, func() (wire.Save, error) { return s.Load(t.Context(), "world", "k") })
	link.Reply(link.Expect("load"), "loaded", `"revision":1,"data":`+data)
	got, err := loaded()
	require.NoError(t, err)
	require.Equal(t, data, string(got.Data))
}

func TestSaveWhoseAnswerWasLost(t *testing.T) {
	for stored, want := range map[string]error{`{"n": 1}`: nil, `{"n":2}`: game.ErrConflict} {
		t.Run(stored, func(t *testing.T) {
			m := gametest.New(t)
			s, link := connect(t, m, game.Options{})
			saved := begin(t, func() (int64, error) { return s.Save(t.Context(), "world", "k", 4, map[string]int{"n": 1}) })
			link.Expect("save")
			link.Drop()
			link = m.Greet()
			link.Refuse(link.Expect("save"), wire.Conflict)
			link.Reply(link.Expect("load"), "loaded", `"revision":5,"data":`+stored)
			revision, err := saved()
			require.ErrorIs(t, err, want)
			if want == nil {
				require.EqualValues(t, 5, revision)
			}
		})
	}
}

func TestLeaveFollowsSavesAndOutlastsItsContext(t *testing.T) {
	m := gametest.New(t)
	s, link := connect(t, m, game.Options{})
	v := admit(t, s, link)
	saved := async(func() error { return s.SavePlayer(t.Context(), v, game.PlayerSave{Data: 1}) })
	link.Expect("save")
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, s.Dropped(ended, v, game.PlayerSave{Data: 2}), context.Canceled)
	done := async(func() error { return s.Done(t.Context(), "finished") })

	link.Drop()
	link = m.Greet()
	link.Reply(link.Expect("save"), "saved")
	require.NoError(t, gametest.Await(t, saved))
	leave := link.Expect("leave")
	require.Equal(t, []string{"2", "true", ""}, []string{leave.Field("data"), leave.Field("reconnect"), leave.Field("position")})

	link.Drop()
	link = m.Greet()
	require.Equal(t, ann, link.Hello.Field("players"), "in the roster until the leave is answered")
	link.Refuse(link.Expect("leave"), wire.StaleVisit)
	link.Expect("done")

	link.Drop()
	link = m.Greet()
	require.Equal(t, "[]", link.Hello.Field("players"))
	link.Expect("done")
	require.Empty(t, done, "Done waits for the manager")
	link.End()
	require.NoError(t, gametest.Await(t, done))
}

func TestStaleLeaveIsReportedEvenIfItWasRepeated(t *testing.T) {
	m := gametest.New(t)
	s, link := connect(t, m, game.Options{})
	v := admit(t, s, link)
	left := async(func() error { return s.Leave(t.Context(), v, game.PlayerSave{Data: 1}) })
	link.Expect("leave")
	link.Drop()
	link = m.Greet()
	link.Refuse(link.Expect("leave"), wire.StaleVisit)
	require.ErrorIs(t, gametest.Await(t, left), game.ErrStaleVisit)
}

func TestAbandonedAdmissionIsNotListed(t *testing.T) {
	s, link := connect(t, gametest.New(t), game.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	admitted := begin(t, func() (*game.Visit, error) { return s.Admit(ctx, "ticket") })
	request := link.Expect("admit")
	cancel()
	_, err := admitted()
	require.ErrorIs(t, err, context.Canceled)

	link.Reply(request, "admitted", `"player":"ann","visit":7`)
	link.Send(`{"type":"evict","player":"ann","visit":7}`)
	require.Equal(t, "7", link.Expect("leave").Field("visit"))
	s.SetJoinable(false)
	require.Equal(t, "[]", link.Expect("heartbeat").Field("players"))
}

func TestCallbacksComeOnceAndMayCallTheServer(t *testing.T) {
	heard := make(chan string, 10)
	s, link := connect(t, gametest.New(t), game.Options{
		OnEvict: func(s *game.Server, v *game.Visit, reason string) {
			heard <- fmt.Sprint(reason, " ", s.Leave(t.Context(), v, game.PlayerSave{}))
		},
		OnChanged: func(s *game.Server, changed wire.Changed) {
			_, err := s.Load(t.Context(), changed.Scope, changed.Key)
			heard <- fmt.Sprint(changed.Revision, " ", err)
		},
		OnDrain: func(s *game.Server, drain wire.Drain) {
			heard <- fmt.Sprint(drain.Reason, " ", s.Done(t.Context(), ""))
		},
	})
	v := admit(t, s, link)
	link.Send(`{"type":"from the future"}`)
	for range 2 {
		link.Send(`{"type":"evict","player":"ann","visit":7,"reason":"kicked"}`)
	}
	link.Reply(link.Expect("leave"), "left")
	require.Equal(t, "kicked <nil>", gametest.Await(t, heard))
	require.Equal(t, "kicked", v.EvictReason())

	changed := `{"type":"changed","scope":"world","key":"k","revision":%d}`
	link.Send(changed, 1)
	load := link.Expect("load")
	link.Send(changed, 3)
	link.Send(changed, 2)
	link.Reply(load, "loaded")
	link.Reply(link.Expect("load"), "loaded")
	require.Equal(t, "1 <nil>", gametest.Await(t, heard))
	require.Equal(t, "3 <nil>", gametest.Await(t, heard))

	for range 2 {
		link.Send(`{"type":"drain","reason":"idle","seconds":30}`)
	}
	link.Expect("done")
	link.End()
	require.Equal(t, "idle <nil>", gametest.Await(t, heard))
	require.Empty(t, heard)
}

func TestTravelSaysWhyItFailed(t *testing.T) {
	s, link := connect(t, gametest.New(t), game.Options{})
	v := admit(t, s, link)
	travelled := begin(t, func() (wire.Tickets, error) {
		return s.Travel(t.Context(), game.Trip{Zone: "crypt", Wait: 1500 * time.Millisecond}, v)
	})
	travel := link.Expect("travel")
	require.Equal(t, []string{`["ann"]`, "1.5"}, []string{travel.Field("players"), travel.Field("wait")})
	link.Refuse(travel, wire.ReasonFull)
	_, err := travelled()
	require.EqualValues(t, wire.ReasonFull, game.CodeOf(err))
}
