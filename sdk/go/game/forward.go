package game

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Fields is a link message, with each value as it was written.
type Fields map[string]json.RawMessage

// Forward sends a request that another program has written, of any type, and returns the reply without its id.
// It keeps the roster, the order and the repeats as the method for that type does.
// Fields has an id only for a commit that its writer may repeat. It is changed.
func (s *Server) Forward(ctx context.Context, kind string, fields Fields) (Fields, error) {
	r := &request{header: s.header(kind), message: fields, reply: anyReply}
	if id := fields["id"]; id != nil {
		r.header.ID = id
	}
	fields["type"], _ = encode(kind)
	fields["id"] = r.header.ID
	var reply Fields
	named, err := s.forward(ctx, r, about(fields), &reply)
	if err != nil {
		return nil, err
	}
	if named != "" {
		reply = Fields{"type": json.RawMessage(`"` + named + `"`), "revision": reply["revision"]}
		if reply["revision"] == nil {
			delete(reply, "revision")
		}
	}
	delete(reply, "id")
	return reply, nil
}

// subject is what a request is about. The manager refuses one whose fields have the wrong types.
type subject struct {
	wire.Part
	player, topic string
	saves         []wire.Part
}

func about(fields Fields) (a subject) {
	for name, into := range map[string]any{
		"scope": &a.Scope, "key": &a.Key, "revision": &a.Revision, "visit": &a.Visit,
		"player": &a.player, "topic": &a.topic, "saves": &a.saves,
	} {
		if value := fields[name]; value != nil {
			_ = json.Unmarshal(value, into)
		}
	}
	a.Data = fields["data"]
	return a
}

// forward returns the type of a reply that it has not kept.
func (s *Server) forward(ctx context.Context, r *request, a subject, reply *Fields) (string, error) {
	topic := wire.Topic{Scope: a.Scope, Name: a.topic}
	switch kind := r.header.Type; {
	case kind == "admit":
		v, err := s.admit(ctx, r, reply)
		if err == nil && ctx.Err() != nil { // nobody will hear of it
			go s.Leave(s.life, v, PlayerSave{}) //nolint:errcheck // the manager closes it otherwise
		}
		return "", err
	case kind == "leave":
		return "left", s.sendLeave(ctx, r, s.visitsOf(wire.Part{Scope: wire.ScopePlayer, Key: a.player, Visit: a.Visit}))
	case kind == "save" && a.Scope != wire.ScopePlayer:
		revision, err := s.saveShared(ctx, r, a.Part)
		*reply = Fields{"revision": strconv.AppendInt(nil, revision, 10)}
		return "saved", err
	case kind == "save" || kind == "commit":
		visits := s.visitsOf(append(a.saves, a.Part)...)
		return "", s.afterEarlierSaves(ctx, visits, func() error { return s.call(s.life, r, reply) })
	case kind == "subscribe":
		return "subscribed", s.subscribe(ctx, r, topic)
	case kind == "unsubscribe":
		return "unsubscribed", s.unsubscribe(ctx, r, topic)
	case kind == "publish":
		return "published", s.callOnce(ctx, r)
	}
	return "", s.call(ctx, r, reply)
}

func (s *Server) visitsOf(parts ...wire.Part) (visits []*Visit) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range parts {
		if v := s.visits[wire.Presence{Player: p.Key, Visit: p.Visit}]; v != nil && p.Scope == wire.ScopePlayer {
			visits = append(visits, v)
		}
	}
	return visits
}

// KeepOnly ends the visits that another program's roster leaves out, unless they are too new for it to know of.
func (s *Server) KeepOnly(roster []wire.Presence) {
	s.mu.Lock()
	defer s.mu.Unlock()
	settled := time.Now().Add(-2 * time.Duration(s.start.HeartbeatSeconds) * time.Second)
	for who, v := range s.visits {
		if v.admitted.Before(settled) && !slices.Contains(roster, who) {
			v.admitted = time.Now()             // so that the next roster sends no second leave
			go s.Leave(s.life, v, PlayerSave{}) //nolint:errcheck // it is tried again while the visit is listed
		}
	}
}
