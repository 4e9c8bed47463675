// Package player plays the demo game, for tests, bots and commands.
package player

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/worldtree/worldtree/internal/demo/protocol"
)

const (
	maxEvent  = 4 << 20
	maxUnread = 1024
)

// ErrGone means that the connection has ended.
var ErrGone = errors.New("the connection to the game has ended")

// Error is a refusal by the game.
type Error struct{ Code, Detail string }

func (e *Error) Error() string { return e.Detail + " (" + e.Code + ")" }

// CodeOf returns the code of a refusal, or "" for any other error.
func CodeOf(err error) string {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Code
	}
	return ""
}

// Player is one connection to a game. It is safe for concurrent use.
type Player struct {
	// Welcome is what the game said at admission: who and where, the map, the things and the others.
	Welcome protocol.Event

	conn    *websocket.Conn
	lastID  atomic.Int64
	waiting sync.Map // by id, chan protocol.Event
	events  chan protocol.Event
	gone    chan struct{}
}

// Dial connects with a ticket and returns once the player is admitted. Ctx bounds only that.
func Dial(ctx context.Context, url, ticket string) (*Player, error) {
	return DialAs(ctx, url, ticket, "")
}

// DialAs is Dial with a name for others to see.
func DialAs(ctx context.Context, url, ticket, name string) (*Player, error) {
	conn, _, err := websocket.Dial(ctx, url, nil) //nolint:bodyclose // Dial closes it.
	if err != nil {
		return nil, fmt.Errorf("connect to the game: %w", err)
	}
	conn.SetReadLimit(maxEvent)
	p := &Player{conn: conn, events: make(chan protocol.Event, maxUnread), gone: make(chan struct{})}
	if err = wsjson.Write(ctx, conn, protocol.Request{Type: protocol.Join, Ticket: ticket, Name: name}); err == nil {
		err = wsjson.Read(ctx, conn, &p.Welcome)
	}
	if err == nil {
		err = refused(p.Welcome)
	}
	if err != nil {
		p.Close()
		return nil, fmt.Errorf("enter the game: %w", err)
	}
	go p.listen(context.WithoutCancel(ctx))
	return p, nil
}

// Walk takes one step and returns where the player then stands.
func (p *Player) Walk(ctx context.Context, dx, dy int) (protocol.Tile, error) {
	answer, err := p.Ask(ctx, protocol.Request{Type: protocol.Walk, DX: dx, DY: dy})
	return answer.You.Tile, err
}

// Place puts a thing on a tile and returns once that is saved.
func (p *Player) Place(ctx context.Context, at protocol.Tile, kind string) error {
	_, err := p.Ask(ctx, protocol.Request{Type: protocol.Place, X: &at.X, Y: &at.Y, Kind: kind})
	return err
}

// Remove clears a tile and returns once that is saved.
func (p *Player) Remove(ctx context.Context, at protocol.Tile) error {
	_, err := p.Ask(ctx, protocol.Request{Type: protocol.Remove, X: &at.X, Y: &at.Y})
	return err
}

// Count raises the player's counter by one and returns it.
func (p *Player) Count(ctx context.Context) (int64, error) {
	answer, err := p.Ask(ctx, protocol.Request{Type: protocol.Count})
	if answer.Counter == nil {
		return 0, err
	}
	return *answer.Counter, err
}

// Bye leaves, and returns once the player is saved and their seat is free.
func (p *Player) Bye(ctx context.Context) error {
	defer p.Close()
	_, err := p.Ask(ctx, protocol.Request{Type: protocol.Bye})
	return err
}

// Close drops the connection with no goodbye, so the seat is held for a return.
func (p *Player) Close() { _ = p.conn.CloseNow() }

// Events gives what the game says unasked, and is closed when the connection ends.
// It need not be read: past 1024 unread events the oldest are dropped.
func (p *Player) Events() <-chan protocol.Event { return p.events }

// Gone is closed when the connection has ended.
func (p *Player) Gone() <-chan struct{} { return p.gone }

// Await skips events until one of the given type comes.
func (p *Player) Await(ctx context.Context, kind string) (protocol.Event, error) {
	for {
		select {
		case event, open := <-p.events:
			if !open {
				return event, ErrGone
			}
			if event.Type == kind {
				return event, nil
			}
		case <-ctx.Done():
			return protocol.Event{}, ctx.Err()
		}
	}
}

// Ask sends any request and waits for its answer.
func (p *Player) Ask(ctx context.Context, request protocol.Request) (protocol.Event, error) {
	request.ID = p.lastID.Add(1)
	answers := make(chan protocol.Event, 1)
	p.waiting.Store(request.ID, answers)
	defer p.waiting.Delete(request.ID)
	if err := wsjson.Write(ctx, p.conn, request); err != nil {
		return protocol.Event{}, fmt.Errorf("%w: %w", ErrGone, err)
	}
	select {
	case answer := <-answers:
		return answer, refused(answer)
	case <-ctx.Done():
		return protocol.Event{}, ctx.Err()
	case <-p.gone:
	}
	select {
	case answer := <-answers:
		return answer, refused(answer)
	default:
		return protocol.Event{}, ErrGone
	}
}

func (p *Player) listen(ctx context.Context) {
	defer close(p.gone)
	defer close(p.events)
	defer p.Close()
	for {
		var event protocol.Event
		if wsjson.Read(ctx, p.conn, &event) != nil {
			return
		}
		if answers, ok := p.waiting.LoadAndDelete(event.ID); ok {
			answers.(chan protocol.Event) <- event
			continue
		}
		if len(p.events) == cap(p.events) {
			select {
			case <-p.events:
			default:
			}
		}
		p.events <- event
	}
}

func refused(event protocol.Event) error {
	if event.Type == protocol.Error {
		return &Error{Code: event.Code, Detail: event.Detail}
	}
	return nil
}
