package game

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/coder/websocket"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	openTimeout = 10 * time.Second
	firstRetry  = 50 * time.Millisecond
	maxRetry    = 3 * time.Second
	// A link that lasted this long resets the backoff; one that drops at once must not spin.
	steadyAfter = time.Second
	// maxRetryAfter keeps a balancer's long Retry-After from outlasting the manager's link_timeout.
	maxRetryAfter = 20 * time.Second
)

var errToken = &Error{
	Code:   wire.Unauthenticated,
	Detail: "the manager refused " + wire.KeyToken + "; use the token that this instance was given",
}

// retryLater is a refused dial, with the wait that its Retry-After asked for.
type retryLater struct {
	error
	wait time.Duration
}

func (p retryLater) Unwrap() error { return p.error }

// retryAfter reads seconds or a date, and is 0 for anything else.
func retryAfter(header string) time.Duration {
	var wait time.Duration
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(header); err == nil {
		wait = time.Until(date)
	}
	return min(max(wait, 0), maxRetryAfter)
}

// keepLinked dials until the instance is over or the Server is closed.
func (s *Server) keepLinked() {
	defer close(s.stopped)
	everLinked := false
	for failures := 0; ; failures++ {
		l, start, err := s.open()
		if err == nil {
			opened := time.Now()
			err = s.serve(l, start, everLinked)
			everLinked = true
			if time.Since(opened) > steadyAfter {
				failures = 0
			}
		}
		switch {
		case errors.Is(err, ErrOver):
			s.end(ErrOver)
			close(s.over)
			return
		case errors.Is(err, errToken) && !everLinked:
			s.end(err)
		}
		if s.life.Err() != nil {
			return
		}
		s.mu.Lock()
		s.linkErr = err
		s.mu.Unlock()
		s.log.Warn("the link to worldtree is down; redialling", "error", err)
		later, _ := errors.AsType[retryLater](err)
		if s.sleep(s.life, max(backoff(failures), later.wait+rand.N(later.wait/2+1))) != nil {
			return
		}
	}
}

// open dials, says hello and waits for start.
func (s *Server) open() (*link, wire.Start, error) {
	ctx, cancel := context.WithTimeout(s.life, openTimeout)
	defer cancel()
	conn, response, err := websocket.Dial(ctx, s.url, &websocket.DialOptions{ //nolint:bodyclose // Dial closes it.
		HTTPClient: s.options.HTTPClient,
		HTTPHeader: http.Header{"Authorization": {"Bearer " + s.token}},
	})
	switch {
	case err != nil && response != nil:
		return nil, wire.Start{}, refusedDial(err, response)
	case err != nil:
		return nil, wire.Start{}, err
	}
	conn.SetReadLimit(wire.MaxFrame)
	l := newLink(s.life, conn)
	start, err := s.handshake(ctx, l)
	if err != nil {
		l.close(err)
		return nil, wire.Start{}, err
	}
	return l, start, nil
}

// refusedDial says what a handshake's answer means. The library has kept the start of its body.
func refusedDial(err error, response *http.Response) error {
	switch refusal := readRefusal(response); {
	case refusal != nil && refusal.Code == wire.InstanceOver:
		return ErrOver
	case refusal != nil && refusal.Code == wire.Unauthenticated:
		return errToken
	}
	return retryLater{err, retryAfter(response.Header.Get("Retry-After"))}
}

func (s *Server) handshake(ctx context.Context, l *link) (start wire.Start, err error) {
	if err := l.write(ctx, s.roster("hello")); err != nil {
		return start, err
	}
	for {
		m, err := l.read(ctx)
		switch {
		case err != nil:
			return start, err
		case m.Type == "start":
			err = json.Unmarshal(m.frame, &start)
			return start, err
		case m.Type == "error" && m.Code == wire.InstanceOver:
			return start, ErrOver
		case m.Type == "error":
			return start, m.refusal()
		}
		s.handle(l, m)
	}
}

// serve runs a link until it drops, and says why it did.
func (s *Server) serve(l *link, start wire.Start, redialled bool) error {
	s.mu.Lock()
	if redialled {
		s.setSettings(start.Proxy.Settings)
	}
	s.link, s.start, s.linkErr = l, start, nil
	if s.readiness != nil {
		notify(l.readyDue)
	}
	if redialled {
		notify(l.heartbeatDue) // the game may have changed since its hello was built
	}
	close(s.linked)
	s.linked = make(chan struct{})
	topics := slices.Collect(maps.Keys(s.topics))
	s.mu.Unlock()

	if redialled && s.options.OnRedial != nil {
		go s.options.OnRedial(s)
	}
	go s.writeLoop(l, topics)
	go l.heartbeatLoop(time.Duration(max(start.HeartbeatSeconds, 1)) * time.Second)
	err := s.readLoop(l)

	s.mu.Lock()
	s.link = nil
	s.mu.Unlock()
	l.close(err)
	if errors.Is(err, ErrOver) {
		return err
	}
	return context.Cause(l.ctx)
}

// awaitLink returns the link as soon as there is one.
func (s *Server) awaitLink(ctx context.Context) (*link, error) {
	for {
		if err := s.interrupted(ctx); err != nil {
			return nil, err
		}
		s.mu.Lock()
		l, linked := s.link, s.linked
		s.mu.Unlock()
		if l != nil && l.ctx.Err() == nil {
			return l, nil
		}
		select {
		case <-linked:
		case <-ctx.Done():
		case <-s.life.Done():
		}
	}
}

// interrupted says why a call must give up, if it must.
func (s *Server) interrupted(ctx context.Context) error {
	if s.life.Err() != nil {
		return context.Cause(s.life)
	}
	if ctx.Err() == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.linkErr != nil {
		return fmt.Errorf("%w; the link is down: %s", ctx.Err(), s.linkErr.Error())
	}
	return ctx.Err()
}

// backoff has jitter, so that a restarted manager is not met by every game at once.
func backoff(failures int) time.Duration {
	limit := min(firstRetry<<min(failures, 10), maxRetry)
	return limit/2 + rand.N(limit/2)
}

func (s *Server) sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	case <-s.life.Done():
	}
	return s.interrupted(ctx)
}
