package godot_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/sdk/go/game/gametest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// scripted runs a scenario against a manager that the test plays, and that takes the token as a message.
func scripted(t *testing.T, p project, scenario string) (*gametest.Manager, *run) {
	m := gametest.New(t)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", "Bearer token")
		m.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	return m, p.probe(t, front.URL+"/prefix/", scenario)
}

func greet(t *testing.T, m *gametest.Manager) *gametest.Link {
	t.Helper()
	l := m.Accept()
	require.Equal(t, `"token"`, l.Expect("auth").Field("token"))
	l.Hello = l.Expect("hello")
	start, err := json.Marshal(m.Start)
	require.NoError(t, err)
	l.Send("%s", start)
	return l
}

const (
	ann  = `"player":"ann","visit":9007199254740991`
	lost = "lost: it closed with the code -1"
)

func testOrder(t *testing.T, p project) {
	m, r := scripted(t, p, "visit_in_order")
	l := greet(t, m)
	l.Expect("ready")
	l.Reply(l.Expect("admit"), "admitted", ann, `"data":{"gold":12}`, `"position":[1.5,2]`)
	first := l.Expect("save")
	const saved = `"visit":9007199254740991,"data":{"gold":12},"position":[1.5,2]`
	require.Equal(t, `{"type":"save","scope":"player","key":"ann",`+saved+`,"id":2}`, first.Frame)

	l.Drop()
	l = greet(t, m)
	require.Equal(t, "[{"+ann+"}]", l.Hello.Field("players"))
	l.Expect("ready")
	require.Equal(t, first, l.Expect("save"))
	l.Refuse(first, wire.Unavailable)
	require.Equal(t, first, l.Expect("save"), "nothing overtakes a save that waits to be sent again")
	l.Reply(first, "saved")
	second := l.Expect("save")
	require.Equal(t, `{"gold":13}`, second.Field("data"))
	l.Reply(second, "saved")
	leave := l.Expect("leave")
	require.Equal(t, "true", leave.Field("reconnect"))

	l.Drop()
	l = greet(t, m)
	require.Equal(t, "[{"+ann+"}]", l.Hello.Field("players"), "a visit is listed until its leave is answered")
	l.Expect("ready")
	l.Reply(l.Expect("leave"), "left")
	l.Expect("done")

	l.Drop()
	l = greet(t, m)
	require.Equal(t, "[]", l.Hello.Field("players"))
	l.End()
	require.Equal(t, []string{lost, lost, lost, "done: ok", "later: instance_over", "over"}, r.finish())
}

func testLostAnswers(t *testing.T, p project) {
	m, r := scripted(t, p, "lost_answers")
	l := greet(t, m)
	for _, stored := range []string{`{"a":[1,0.1]}`, `{"a":[2,0.1]}`} {
		l.Expect("save")
		l.Drop()
		l = greet(t, m)
		l.Refuse(l.Expect("save"), wire.Conflict)
		l.Reply(l.Expect("load"), "loaded", `"revision":5`, `"data":`+stored)
	}
	l.Refuse(l.Expect("save"), wire.Conflict)
	require.Equal(t, []string{lost, "write:  5", lost, "write: conflict 0", "write: conflict 0"}, r.finish())
}

func testValues(t *testing.T, p project) {
	m, r := scripted(t, p, "values")
	l := greet(t, m)
	const small = `{"n":[12,-3,0.1,1e+30,true,null],"s":"\u0001\u000b\u000a\"\\v é😀","pad":"`
	data := small + strings.Repeat("x", wire.MaxSave-len(small)-2) + `"}`
	l.Reply(l.Expect("load"), "loaded", `"revision":3`, `"data":`+data)
	for _, key := range []string{"one", "two"} { // Together they are more than Godot's buffer holds.
		save := l.Expect("save")
		const frame = `{"type":"save","scope":"world","key":%q,"revision":3,"data":%s,"id":%s}`
		require.True(t, save.Frame == fmt.Sprintf(frame, key, data, save.ID), "the save came as %.200s", save.Frame)
		l.Reply(save, "saved", `"revision":4`)
	}
	require.Equal(t, []string{
		"invalid: data.at[0] is a Vector2, which JSON cannot hold; use arrays, numbers and strings",
		"invalid: data is nan, which JSON cannot hold",
		"invalid: data has the key 1, which would come back as a string; make it one",
		"invalid: data is too large for Godot to read back exactly; keep it as a string",
		"cycle: invalid", "large: too_large",
	}, r.finish())
}

func testNotices(t *testing.T, p project) {
	m, r := scripted(t, p, "notices")
	l := greet(t, m)
	admit := l.Expect("admit")
	if admit.Field("ticket") != `"ticket"` { // the one that times out may or may not have been sent
		admit = l.Expect("admit")
	}
	l.Reply(admit, "admitted", `"player":"ann","visit":7`)
	require.Equal(t, "false", l.Expect("heartbeat").Field("joinable"))
	for range 2 {
		l.Send(`{"type":"evict","player":"ann","visit":7,"reason":"kicked"}`)
		l.Send(`{"type":"drain","reason":"idle","seconds":30}`)
	}
	l.Send(`{"type":"from a newer manager","id":{}}`)
	l.Send(`{"type":"changed","scope":"world","key":"boss","revision":8}`)
	l.Send(`{"type":"evict","player":"ann","visit":6,"reason":"replaced"}`)
	require.Equal(t, "6", l.Expect("leave").Field("visit"), "a visit that the game does not know is left for it")
	l.End()
	require.Equal(t, []string{
		"late: unavailable", "evicted 7 kicked", "draining idle 30", "changed world boss 8", "over",
	}, r.finish())
}

func testSilence(t *testing.T, p project) {
	m := gametest.New(t) // It refuses a handshake with no token, as a flooded manager would.
	m.Start.HeartbeatSeconds = 1
	r := p.probe(t, m.Assignment.URL, "idle")
	r.expected = []string{"Invalid status code", "response headers"}
	l := greet(t, m)
	for range 3 {
		l.Expect("heartbeat")
	}
	greet(t, m).End()
	require.Equal(t, []string{"lost: the dial failed", "lost: three heartbeats went unanswered", "over"}, r.finish())
}

func testProxyRefusals(t *testing.T, p project) {
	m := gametest.New(t)
	refusals := make(chan int, 4)
	for _, status := range []int{410, 410, 401, 403} { // dials alternate between two ways of sending the token
		refusals <- status
	}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case status := <-refusals:
			http.Error(w, `{"code":"blocked"}`, status)
		default:
			r.Header.Set("Authorization", "Bearer token")
			m.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(proxy.Close)
	r := p.probe(t, proxy.URL+"/prefix/", "last_save")
	r.expected = []string{"Invalid status code", "response headers"}
	l := greet(t, m)
	l.Send(`{"type":"drain","reason":"idle","seconds":1}`)
	for began := time.Now(); time.Since(began) < 1100*time.Millisecond; {
		l.Refuse(l.Expect("save"), wire.Unavailable)
	}
	l.Reply(l.Expect("save"), "saved", `"revision":1`)
	require.Equal(t, []string{"lost: the dial failed", "saved: ok"}, r.finish())
}
