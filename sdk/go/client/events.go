package client

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	maxEvent     = 16 << 20
	pingInterval = 20 * time.Second
)

// Events yields what the caller may hear of, until ctx ends or the loop is left. It redials when the
// connection drops, and then yields wire.EventResync after the new hello, since events may have been
// missed. An error is the last thing yielded: a refusal, or a manager that never answered.
//
// When the token expires, a client with a TokenSource redials with the next. Any other yields a
// wire.EventError, and from then on only what anybody may hear.
func (c *Client) Events(ctx context.Context) iter.Seq2[wire.Event, error] {
	return c.EventsOf(ctx, nil)
}

// EventsOf is Events for a caller who shows only some worlds. After each wire.EventWatching it hears of no others.
// It takes their ids, at most wire.MaxWatched. Nil means all.
func (c *Client) EventsOf(ctx context.Context, proxies []string) iter.Seq2[wire.Event, error] {
	return func(yield func(wire.Event, error) bool) {
		var heard bool
		for failures := 1; ; failures++ {
			missed := heard
			retryAfter, err := c.listen(ctx, proxies, func(event wire.Event) bool {
				more := yield(event, nil) && (!missed || yield(wire.Event{Type: wire.EventResync}, nil))
				heard, missed, failures = true, false, 1
				return more
			})
			if err == nil || ctx.Err() != nil {
				return
			}
			if !retryable(err) || (!heard && failures == attempts) {
				yield(wire.Event{}, err)
				return
			}
			if sleep(ctx, backoff(failures, retryAfter)) != nil {
				return
			}
		}
	}
}

// listen reads one connection until it fails, or until hear returns false.
func (c *Client) listen(
	ctx context.Context, proxies []string, hear func(wire.Event) bool,
) (retryAfter time.Duration, err error) {
	token, err := c.currentToken(ctx)
	if err != nil {
		return 0, err
	}
	conn, retryAfter, err := c.dial(ctx, token)
	if err != nil {
		return retryAfter, err
	}
	defer func() { _ = conn.CloseNow() }()
	conn.SetReadLimit(maxEvent)
	live, cancel := context.WithCancel(ctx)
	defer cancel()
	go keepAlive(live, conn)
	if proxies != nil {
		_ = wsjson.Write(ctx, conn, wire.Watch{Header: wire.Header{Type: "watch"}, Proxies: proxies}) // or the read fails
	}

	for {
		_, frame, err := conn.Read(ctx)
		if closed, ok := errors.AsType[websocket.CloseError](err); ok && closed.Code == wire.CloseUnauthenticated {
			return 0, c.expired(ctx, token)
		}
		if err != nil {
			return 0, c.unreachable(ctx, err)
		}
		event, err := decode[wire.Event](frame, nil)
		if c.source != nil && event.Type == wire.EventError && event.Code == wire.Unauthenticated {
			return 0, c.expired(ctx, token)
		}
		if err != nil || !hear(event) {
			return 0, err
		}
	}
}

// expired returns a retryable error if there is a newer token to redial with.
func (c *Client) expired(ctx context.Context, token string) error {
	next, err := c.currentToken(ctx)
	switch {
	case err != nil:
		return err
	case next != token:
		return c.unreachable(ctx, errors.New("the token expired"))
	}
	return &wire.Problem{
		Title: http.StatusText(http.StatusUnauthorized), Status: http.StatusUnauthorized,
		Code: wire.Unauthenticated, Detail: "the token has expired or was refused; get a new one",
	}
}

func (c *Client) dial(ctx context.Context, token string) (*websocket.Conn, time.Duration, error) {
	attempt, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	conn, resp, err := websocket.Dial(attempt, c.base+route("events"), &websocket.DialOptions{
		HTTPClient: c.HTTP, HTTPHeader: bearer(token),
	})
	switch {
	case err == nil:
		return conn, 0, nil
	case resp != nil && resp.StatusCode != http.StatusSwitchingProtocols:
		return nil, retryAfterOf(resp), c.problemOf(resp)
	default:
		return nil, 0, c.unreachable(ctx, err)
	}
}

// keepAlive closes a connection whose other end no longer answers.
func keepAlive(ctx context.Context, conn *websocket.Conn) {
	for sleep(ctx, pingInterval) == nil {
		pong, cancel := context.WithTimeout(ctx, pingInterval)
		err := conn.Ping(pong)
		cancel()
		if err != nil {
			_ = conn.CloseNow()
			return
		}
	}
}
