package checkgame

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// message is a well-formed frame from the game.
type message struct {
	wire.Header
	// body points to the type of wire's that the manager would read it into.
	body  any
	frame []byte
	at    time.Time
}

var kinds = map[string]struct {
	body    reflect.Type
	section string
}{
	"auth":        {reflect.TypeFor[wire.Auth](), "connecting"},
	"hello":       {reflect.TypeFor[wire.Roster](), "hello"},
	"heartbeat":   {reflect.TypeFor[wire.Roster](), "heartbeat"},
	"ready":       {reflect.TypeFor[wire.Readiness](), "ready"},
	"admit":       {reflect.TypeFor[wire.Admit](), "admit"},
	"leave":       {reflect.TypeFor[wire.Leave](), "leave"},
	"load":        {reflect.TypeFor[wire.Load](), "load"},
	"save":        {reflect.TypeFor[wire.Write](), "save"},
	"travel":      {reflect.TypeFor[wire.Travel](), "travel"},
	"commit":      {reflect.TypeFor[wire.Commit](), "commit"},
	"subscribe":   {reflect.TypeFor[wire.Subscription](), "subscribe-and-publish"},
	"unsubscribe": {reflect.TypeFor[wire.Subscription](), "subscribe-and-publish"},
	"publish":     {reflect.TypeFor[wire.Publish](), "subscribe-and-publish"},
	"done":        {reflect.TypeFor[wire.Done](), "drain-and-done"},
}

func (m message) String() string {
	if m.Type == "auth" {
		return "an auth message"
	}
	if len(m.frame) > 200 {
		return strings.ToValidUTF8(string(m.frame[:200]), "") + "…"
	}
	return string(m.frame)
}

// leaves reports whether m is the leave of a visit.
func (m message) leaves(who wire.Presence) bool {
	leave, ok := m.body.(*wire.Leave)
	return ok && leave.Player == who.Player && leave.Visit == who.Visit
}

// parse refuses what the manager would.
func parse(frame []byte) (message, error) {
	m := message{frame: frame, at: time.Now()}
	if json.Unmarshal(frame, &m.Header) != nil || !utf8.Valid(frame) {
		return m, fault("messages", "one JSON object with a type in each frame, in UTF-8", m.String(),
			"Send each message as a frame of its own, with no length before it and no zero byte after it.")
	}
	kind, known := kinds[m.Type]
	if !known {
		return m, fault("messages", "a type that a game sends", m.String(),
			"Spell the type as the manual does, in lower case.")
	}
	m.body = reflect.New(kind.body).Interface()
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal(frame, m.body)); ok {
		want, remedy := describe(wrong.Type)
		return m, fault(kind.section, fmt.Sprintf("%s in %s to be %s", wrong.Field, m.Type, want), m.String(), remedy)
	}
	if err := validate(m.body); err != nil {
		return m, fault(kind.section, "a "+m.Type+" that the manager accepts", m.String(),
			world.AsRefusal(err).Detail+".")
	}
	return m, nil
}

func describe(t reflect.Type) (want, remedy string) {
	switch t.Kind() {
	case reflect.Int, reflect.Int64:
		return "a whole number", `Write it as 7, not as 7.0 or "7". ` +
			`If your JSON library reads all numbers as floats, make it an integer again.`
	case reflect.String:
		want = "a string"
	case reflect.Bool:
		want = "true or false"
	case reflect.Slice:
		want = "an array, even if it is empty"
	case reflect.Float64:
		want = "a number"
	default:
		want = "an object"
	}
	return want, "Give the field the type that it has in the manual's example."
}

func validate(body any) error {
	switch b := body.(type) {
	case *wire.Readiness:
		return world.CheckReadiness(*b)
	case *wire.Load:
		return world.CheckSaveKey(b.Scope, b.Key)
	case *wire.Leave:
		return world.CheckPlayerSave("player", new(b.Part()))
	case *wire.Write:
		return world.CheckSave(new(b.Part()))
	case *wire.Commit:
		return world.CheckCommit(*b)
	}
	return nil
}
