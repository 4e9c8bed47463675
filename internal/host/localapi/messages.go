package localapi

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"unicode/utf8"

	"github.com/worldtree/worldtree/internal/infra/socket"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// parse reads a message's fields. An empty body has none.
func parse(body []byte) (game.Fields, error) {
	fields := game.Fields{}
	if body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff"))); len(body) == 0 {
		return fields, nil
	}
	if !utf8.Valid(body) {
		return nil, world.Refuse(wire.Invalid, "the message is not valid UTF-8; send it so, with binary data as base64")
	}
	if err := json.Unmarshal(body, &fields); err != nil || fields == nil {
		return nil, world.Refuse(wire.Invalid, "a message must be one JSON object, such as {\"ticket\":\"…\"}: %v",
			cmp.Or(err, errors.New("it is null")))
	}
	return fields, nil
}

// handle carries out a message of the game's, and returns its reply, which repeats any id.
func (a *API) handle(ctx context.Context, kind string, fields game.Fields) (game.Fields, error) {
	id := fields["id"]
	delete(fields, "id")
	ctx, release, err := a.link(ctx)
	defer release()
	if err != nil && kind != "done" { // that may be repeated
		return nil, err
	}
	var reply game.Fields
	switch kind {
	case "auth", "answer":
		err = world.Invalid("type", "%q is for the wrapper to send; leave it out", kind)
	case "hello", "heartbeat", "ready", "done":
		reply, err = a.keep(kind, fields)
	default:
		reply, err = a.forward(ctx, kind, id, fields)
	}
	if err == nil && id != nil {
		reply["id"] = id
	}
	return reply, err
}

func (a *API) forward(ctx context.Context, kind string, id json.RawMessage, fields game.Fields) (game.Fields, error) {
	defer a.forwarded.begin()()
	if kind != "commit" || id == nil {
		return a.server.Forward(ctx, kind, fields)
	}
	// The manager knows a repeat by its id, so the game's own repeat must have the same one.
	same := fmt.Sprintf(`"%.16x"`, sha256.Sum256(append(bytes.Clone(id), fields["saves"]...)))
	fields["id"] = json.RawMessage(same)
	reply, err, _ := a.commits.Do(same, func() (any, error) { return a.server.Forward(a.life, kind, fields) })
	return maps.Clone(reply.(game.Fields)), err
}

// keep takes the messages whose content the wrapper keeps, and itself sends when that is due.
func (a *API) keep(kind string, fields game.Fields) (reply game.Fields, err error) {
	var answer any = wire.Header{Type: kind}
	switch kind {
	case "hello":
		answer = a.server.Start()
		fallthrough
	case "heartbeat":
		err = decode(fields, a.beat)
	case "ready":
		err = decode(fields, func(r wire.Readiness) error {
			if err := world.CheckReadiness(r); err != nil {
				return err
			}
			a.readiness.Store(&r)
			a.ready.set()
			return nil
		})
	case "done":
		err = decode(fields, func(d wire.Done) error {
			a.done.CompareAndSwap(nil, &d)
			a.End()
			return nil
		})
	}
	return reply, errors.Join(err, json.Unmarshal(socket.Encode(answer), &reply))
}

// beat changes only what the message has.
func (a *API) beat(r wire.Roster) error {
	if r.Joinable != nil && a.drain.Load() == nil {
		a.server.SetJoinable(*r.Joinable)
	}
	if r.Unticketed != nil {
		r.Unticketed.Count = max(r.Unticketed.Count, 0)
		a.server.SetUnticketed(*r.Unticketed)
	}
	if r.Players != nil {
		a.server.KeepOnly(r.Players)
	}
	return nil
}

func decode[M any](fields game.Fields, use func(M) error) error {
	var message M
	if err := json.Unmarshal(socket.Encode(fields), &message); err != nil {
		return world.Malformed(err)
	}
	return use(message)
}
