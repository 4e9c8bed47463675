package game

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

var errDropped = errors.New("the link dropped")

const anyReply = "*"

// request is a message that is sent until it is answered.
type request struct {
	header  wire.Header
	message any
	// reply is the type that answers it, or anyReply. `done` has none: it ends with the instance.
	reply string
	// uncancellable makes an attempt that was sent outlast its context, so that the next cannot overtake it.
	uncancellable bool
	// accept sees the reply before the link reads on.
	accept func(frame []byte)
	// unsure is set once an attempt may have taken effect without an answer that says so.
	unsure bool
}

// attempt is one sending of a request.
type attempt struct {
	*request
	answer chan message
}

func (s *Server) header(kind string) wire.Header {
	return wire.Header{Type: kind, ID: strconv.AppendInt(nil, s.lastID.Add(1), 10)}
}

// call sends r until it is answered or ctx ends, and decodes the answer into reply unless that is nil.
func (s *Server) call(ctx context.Context, r *request, reply any) error {
	frame, err := encode(r.message)
	if err != nil {
		return err
	}
	// The manager would drop the link, and the request would be sent for ever.
	if len(frame) > wire.MaxFrame {
		return tooLarge("the message", len(frame), wire.MaxFrame)
	}
	for refusals := 0; ; {
		l, err := s.awaitLink(ctx)
		if err != nil {
			return err
		}
		m, err := l.ask(ctx, r, frame)
		switch {
		case err != nil: // awaitLink tells a dropped link from an ended context
		case m.Type != "error" && reply == nil:
			return nil
		case m.Type != "error":
			return json.Unmarshal(m.frame, reply)
		case m.Code == wire.InstanceOver:
			return fmt.Errorf("%w: %w", ErrOver, m.refusal())
		case m.Code != wire.Unavailable:
			return m.refusal()
		default:
			if err := s.sleep(ctx, backoff(refusals)); err != nil {
				return fmt.Errorf("%w; the last answer was: %w", err, m.refusal())
			}
			refusals++
		}
		r.unsure = true
	}
}

// callOnce makes one attempt, if the link is up.
func (s *Server) callOnce(ctx context.Context, r *request) error {
	frame, err := encode(r.message)
	if err != nil {
		return err
	}
	s.mu.Lock()
	l := s.link
	s.mu.Unlock()
	if l != nil {
		if m, err := l.ask(ctx, r, frame); err == nil && m.Type == "error" {
			return m.refusal()
		} else if err == nil {
			return nil
		}
	}
	return cmp.Or[error](s.interrupted(ctx), &Error{Code: wire.Unavailable, Detail: "the link is down"})
}

// ask makes one attempt.
func (l *link) ask(ctx context.Context, r *request, frame []byte) (message, error) {
	id, a := string(r.header.ID), &attempt{request: r, answer: make(chan message, 1)}
	l.waiting.Store(id, a)
	abandon := ctx.Done()
	select {
	case l.frames <- frame:
		if r.uncancellable {
			abandon = nil
		}
		select {
		case m := <-a.answer:
			return m, nil
		case <-abandon:
		case <-l.ctx.Done():
		}
	case <-abandon:
	case <-l.ctx.Done():
	}
	if !l.waiting.CompareAndDelete(id, a) {
		return <-a.answer, nil // the answer has been accepted, so the caller must get it
	}
	return message{}, errDropped
}

// deliver hands m to the attempt that it answers, if there is one.
func (l *link) deliver(m message) bool {
	found, _ := l.waiting.Load(string(m.ID))
	a, ok := found.(*attempt)
	if !ok || (m.Type != a.reply && a.reply != anyReply && m.Type != "error") || !l.waiting.CompareAndDelete(string(m.ID), a) {
		return false
	}
	if a.accept != nil && m.Type != "error" {
		a.accept(m.frame)
	}
	a.answer <- m
	return true
}

// encode is json.Marshal without HTML escapes, which would alter a save and swell it past its limit.
func encode(v any) ([]byte, error) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return nil, err
	}
	if !utf8.Valid(buffer.Bytes()) {
		return nil, errors.New("the JSON is not valid UTF-8; put binary data in a base64 string")
	}
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n")), nil
}
