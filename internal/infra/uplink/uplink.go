// Package uplink keeps the WebSocket on which a host or a gateway talks to the manager.
package uplink

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

const (
	firstRedial = 100 * time.Millisecond
	lastRedial  = 3 * time.Second
)

// Uplink says where and how to link.
type Uplink struct {
	// URL is the manager's, and Path the route's.
	URL, Path string
	// Role is what Token must have.
	Token, Role string
	// Timeout is how long a dial, a read or a write may take.
	Timeout    time.Duration
	MaxMessage int64
	Log        *slog.Logger
	// Unaffected says what goes on without a link, for the log.
	Unaffected string
	// Final, if it is set, returns an error for a failure after which there is no point in dialling again.
	Final func(error) error
}

// Refusal is the manager's answer to a dial that it did not take.
type Refusal struct {
	Status int
	Detail string
	role   string
}

func (r *Refusal) Error() string {
	if r.Status == http.StatusUnauthorized || r.Status == http.StatusForbidden {
		return fmt.Sprintf("the token was refused (%s); make one with `worldtree token --role %s --sub NAME`, "+
			"and restart this program", r.Detail, r.role)
	}
	return fmt.Sprintf("the manager answered %d: %s", r.Status, r.Detail)
}

// Link is one connection.
type Link struct {
	*Uplink
	conn  *websocket.Conn
	heard bool
}

// Keep dials, calls read for each message, and dials again when that fails, until ctx ends or Final says so.
// write runs beside it, and should end when its context does or a Write fails. read then finds out why, which may be
// a close code.
func (u *Uplink) Keep(
	ctx context.Context, read func(context.Context, *Link) error, write func(context.Context, *Link),
) error {
	pause, lastWarning := firstRedial, time.Time{}
	for {
		began, l := time.Now(), &Link{Uplink: u}
		err := l.run(ctx, read, write)
		if ctx.Err() != nil {
			return nil
		}
		if u.Final != nil {
			if final := u.Final(err); final != nil {
				return final
			}
		}
		if l.heard && time.Since(began) > lastRedial {
			pause = firstRedial
		}
		if l.heard || time.Since(lastWarning) > 30*time.Second {
			u.Log.Warn("no link to the manager; "+u.Unaffected+", and it is dialled again",
				"error", strings.ReplaceAll(err.Error(), u.Token, "***"))
			lastWarning = time.Now()
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause/2 + rand.N(pause/2)):
		}
		pause = min(2*pause, lastRedial)
	}
}

func (l *Link) run(
	ctx context.Context, read func(context.Context, *Link) error, write func(context.Context, *Link),
) (err error) {
	if l.conn, err = l.dial(ctx); err != nil {
		return err
	}
	l.conn.SetReadLimit(l.MaxMessage)
	ctx, cancel := context.WithCancel(ctx)
	written := make(chan struct{})
	go func() {
		defer close(written)
		write(ctx, l)
	}()
	defer func() {
		cancel()
		_ = l.conn.CloseNow()
		<-written
	}()
	for err == nil {
		err = read(ctx, l)
	}
	return err
}

func (u *Uplink) dial(ctx context.Context) (*websocket.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, u.Timeout)
	defer cancel()
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	conn, response, err := websocket.Dial(ctx, u.URL+u.Path, &websocket.DialOptions{
		HTTPHeader: http.Header{"Authorization": {"Bearer " + u.Token}},
		HTTPClient: &http.Client{CheckRedirect: noRedirects},
	})
	if err == nil || response == nil || response.Body == nil {
		return conn, err
	}
	defer response.Body.Close()
	var problem struct{ Code, Detail string }
	_ = json.NewDecoder(response.Body).Decode(&problem)
	if problem.Code == "" || problem.Detail == "" {
		return nil, fmt.Errorf("%s answered %d, and not as a manager does; check the URL and any proxy on the way",
			u.URL, response.StatusCode)
	}
	return nil, &Refusal{Status: response.StatusCode, Detail: problem.Detail, role: u.Role}
}

// Read waits for the manager's next message.
func (l *Link) Read(ctx context.Context, message any) error {
	ctx, cancel := context.WithTimeout(ctx, l.Timeout)
	defer cancel()
	err := wsjson.Read(ctx, l.conn, message)
	switch {
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("the manager said nothing for %s", l.Timeout)
	case err == nil && !l.heard:
		l.heard = true
		l.Log.Info("linked to the manager", "url", l.URL)
	}
	return err
}

// Write sends a message.
func (l *Link) Write(ctx context.Context, message any) error {
	ctx, cancel := context.WithTimeout(ctx, l.Timeout)
	defer cancel()
	return wsjson.Write(ctx, l.conn, message)
}

// CleanToken returns a token without the white space that a file or a shell puts round it.
func CleanToken(token, role string) (string, error) {
	token = strings.TrimSpace(token)
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fmt.Errorf("the token is empty or has a character that no token has; "+
			"give the output of `worldtree token --role %s --sub NAME` alone", role)
	}
	return token, nil
}
