package link

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"runtime"
	"sync"
	"time"
	"unicode/utf8"

	fastjson "github.com/go-json-experiment/json/v1"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// maxSkipped is the largest message that is read to its end in order to be refused by name.
	maxSkipped = 16 * wire.MaxFrame
	maxID      = 256
	// maxSmallFrame is the largest buffer that is reused, and the largest message parsed outside largeParses.
	maxSmallFrame = 64 << 10
)

// handlers check a message and start its work. None blocks the read loop, except hello, which reads the proxy.
var handlers = map[string]func(*session, []byte) error{
	"auth":        func(*session, []byte) error { return nil },
	"hello":       decoded((*session).hello),
	"heartbeat":   (*session).parseBeat,
	"ready":       decoded((*session).ready),
	"admit":       decoded((*session).admit),
	"leave":       decoded((*session).leave),
	"load":        decoded((*session).load),
	"save":        decoded((*session).save),
	"commit":      decoded((*session).commit),
	"subscribe":   decoded((*session).subscribe),
	"unsubscribe": decoded((*session).unsubscribe),
	"publish":     decoded((*session).publish),
	"travel":      decoded((*session).travel),
	"answer":      decoded((*session).passAnswer),
	"done":        decoded((*session).done),
}

func decoded[M any](handle func(*session, M) error) func(*session, []byte) error {
	return func(s *session, frame []byte) error {
		var message M
		if err := json.Unmarshal(frame, &message); err != nil {
			return world.Malformed(err)
		}
		return handle(s, message)
	}
}

func (s *session) read() {
	s.conn.SetReadLimit(maxSkipped)
	silence := time.AfterFunc(s.LinkTimeout, s.conn.Drop)
	defer silence.Stop()
	for {
		_, r, err := s.conn.Reader(context.Background())
		if err != nil {
			return
		}
		if s.receive(r) != nil {
			return
		}
		if s.received >= maxUnprocessed {
			silence.Stop()
			s.received = 0
			s.catchUp()
		}
		silence.Reset(s.LinkTimeout)
	}
}

// frames pools read buffers, so no handler may keep a slice of its frame.
var frames = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (s *session) receive(r io.Reader) error {
	buffer := frames.Get().(*bytes.Buffer)
	defer func() {
		buffer.Reset()
		if buffer.Cap() <= maxSmallFrame {
			frames.Put(buffer)
		}
	}()
	_, err := buffer.ReadFrom(io.LimitReader(r, wire.MaxFrame+1))
	frame, whole := buffer.Bytes(), buffer.Len() <= wire.MaxFrame
	s.received += len(frame)
	if err == nil && !whole {
		frame, err = outline(io.MultiReader(buffer, r))
	}
	if err != nil || s.repeatBeat(frame) {
		return err
	}
	if id, refusal := s.handle(frame, whole); refusal != nil {
		s.conn.Send(failure(id, refusal))
	}
	return nil
}

func (s *session) handle(frame []byte, whole bool) (_ json.RawMessage, refusal error) {
	s.started()
	defer s.finished()
	if s.pending.Load() < 0 {
		return nil, nil // the link is handing over, so the game will send it again on the next
	}
	var m frequent
	var h wire.Header
	err := s.parse(frame, &m)
	parsed := err == nil
	h = m.Header
	if !parsed { // the fault may be in a field that this type of message does not have
		err = json.Unmarshal(frame, &h)
	}
	defer func() {
		if refusal != nil {
			refusal = s.recordRejected(h.Type, &m, refusal)
		}
	}()
	handler, known := handlers[h.Type]
	switch {
	case len(h.ID) > maxID || !utf8.Valid(h.ID):
		return nil, world.Invalid("id", "must be UTF-8 of at most %d bytes", maxID)
	case !whole:
		return h.ID, world.Refuse(wire.TooLarge,
			"the message is too large: a save on the link holds at most %d bytes (8 MiB)", wire.MaxSave)
	case err != nil:
		return h.ID, world.Malformed(err)
	case !utf8.Valid(frame):
		return h.ID, world.Refuse(wire.Invalid, "the message is not valid UTF-8; encode binary data as base64")
	case !known:
		return h.ID, world.Invalid("type", "%.40q is not a message that a game sends; see docs/link.md", h.Type)
	case !s.greeted && h.Type != "hello" && h.Type != "auth":
		return h.ID, world.Refuse(wire.Invalid, "send hello first on every link")
	case s.pending.Load() > maxPending:
		return h.ID, world.Refuse(wire.Unavailable,
			"%d requests are under way on this link; wait for their replies", maxPending)
	case parsed && h.Type == "save":
		return h.ID, s.save(m.Write)
	case parsed && h.Type == "admit":
		return h.ID, s.admit(wire.Admit{Header: h, Ticket: m.Ticket})
	case parsed && h.Type == "leave":
		return h.ID, s.leave(wire.Leave{
			Header: h, Player: m.Player, Visit: m.Visit, Data: m.Data, Position: m.Position, Summary: m.Summary,
			Reconnect: m.Reconnect,
		})
	}
	return h.ID, handler(s, frame)
}

// largeParses is a semaphore that gives large messages only half of the processors,
// so that the small messages of other games find one free.
var largeParses = make(chan struct{}, max(runtime.GOMAXPROCS(0)/2, 1))

func (s *session) parse(frame []byte, m *frequent) error {
	if len(frame) > maxSmallFrame {
		s.holdReading(func() { largeParses <- struct{}{} })
		defer func() { <-largeParses }()
	}
	return fastjson.Unmarshal(frame, m) // as encoding/json does, in a third of the time
}

// frequent has the fields of `save`, `admit` and `leave`, so that these are parsed only once.
type frequent struct {
	wire.Write
	Ticket    string `json:"ticket"`
	Player    string `json:"player"`
	Reconnect bool   `json:"reconnect"`
}

// outline reads a message that is too large to keep, and returns its top level without nested values
// and with long strings emptied, so that the refusal can repeat its id wherever that stood.
func outline(r io.Reader) ([]byte, error) {
	var kept []byte
	depth, opened, escaped := 0, -1, false // opened is where the current string began
	for in := bufio.NewReader(r); ; {
		c, err := in.ReadByte()
		if errors.Is(err, io.EOF) {
			return kept, nil
		} else if err != nil {
			return nil, err
		}
		closing := opened >= 0 && !escaped && c == '"'
		switch {
		case opened >= 0:
			escaped = !escaped && c == '\\'
			if closing && len(kept)-opened > maxID {
				kept = kept[:opened+1]
			}
		case c == '"':
			opened = len(kept)
		case c == '}' || c == ']':
			depth--
		}
		if depth <= 1 && len(kept) < 64<<10 {
			kept = append(kept, c)
		}
		if closing {
			opened = -1
		} else if opened < 0 && (c == '{' || c == '[') {
			depth++
		}
	}
}
