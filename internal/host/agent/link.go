package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/worldtree/worldtree/providers/hosts/protocol"
)

const (
	// linkTimeout leaves time to redial before the manager gives this host up.
	linkTimeout = 4 * protocol.Period
	firstRedial = 100 * time.Millisecond
	lastRedial  = 3 * time.Second
	// maxLog fits in a message however JSON escapes it.
	maxLog = 1 << 20
)

// stayLinked redials until ctx ends or the manager dismisses this agent.
func (a *agent) stayLinked(ctx context.Context) error {
	pause, lastWarning := firstRedial, time.Time{}
	for {
		began := time.Now()
		heard, err := a.link(ctx)
		switch status := websocket.CloseStatus(err); {
		case ctx.Err() != nil:
			return nil
		case status == protocol.CloseRevoked || errors.Is(err, ErrRevoked):
			return ErrRevoked
		case status == protocol.CloseReplaced:
			return ErrReplaced
		}
		if heard && time.Since(began) > lastRedial {
			pause = firstRedial
		}
		if heard || time.Since(lastWarning) > 30*time.Second {
			a.Log.Warn("no link to the manager; the games go on, and it is dialled again",
				"error", strings.ReplaceAll(err.Error(), a.Token, "***"))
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

func (a *agent) dial(ctx context.Context) (*websocket.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, linkTimeout)
	defer cancel()
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	conn, response, err := websocket.Dial(ctx, a.URL+protocol.Path, &websocket.DialOptions{
		HTTPHeader: http.Header{"Authorization": {"Bearer " + a.Token}},
		HTTPClient: &http.Client{CheckRedirect: noRedirects},
	})
	if err == nil || response == nil || response.Body == nil {
		return conn, err
	}
	defer response.Body.Close()
	var problem struct{ Code, Detail string }
	_ = json.NewDecoder(response.Body).Decode(&problem)
	switch {
	case response.StatusCode == http.StatusForbidden && problem.Detail == protocol.Revoked:
		return nil, ErrRevoked // Any other 403, such as a firewall's, must not end the games.
	case problem.Code == "" || problem.Detail == "":
		return nil, fmt.Errorf("%s answered %d, and not as a manager does; check the URL and any proxy on the way",
			a.URL, response.StatusCode)
	case response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden:
		return nil, fmt.Errorf("the token was refused (%s); "+
			"make one with `worldtree token --role host --sub NAME`, and restart the agent", problem.Detail)
	}
	return nil, fmt.Errorf("the manager answered %d: %s", response.StatusCode, problem.Detail)
}

// link is one connection. It always ends with an error.
func (a *agent) link(ctx context.Context) (heard bool, err error) {
	conn, err := a.dial(ctx)
	if err != nil {
		return false, err
	}
	conn.SetReadLimit(protocol.MaxMessage)
	ctx, cancel := context.WithCancel(ctx)
	answers, done := make(chan protocol.LogAnswer), make(chan struct{})
	go func() {
		defer close(done)
		a.writeLoop(ctx, conn, answers)
	}()
	defer func() {
		cancel()
		_ = conn.CloseNow()
		<-done
	}()
	for ; ; heard = true {
		down, err := readMessage(ctx, conn)
		if err != nil {
			return heard, err
		}
		if !heard {
			a.Log.Info("linked to the manager", "url", a.URL)
		}
		if down.Orders != nil {
			a.orders.Store(down.Orders)
			a.changed.notify()
		}
		if down.Log != nil {
			select {
			case answers <- a.readLog(ctx, *down.Log):
			case <-done:
			}
		}
	}
}

func readMessage(ctx context.Context, conn *websocket.Conn) (down protocol.Down, err error) {
	ctx, cancel := context.WithTimeout(ctx, linkTimeout)
	defer cancel()
	err = wsjson.Read(ctx, conn, &down)
	if errors.Is(ctx.Err(), context.DeadlineExceeded) && err != nil {
		err = fmt.Errorf("the manager said nothing for %s", linkTimeout)
	}
	return down, err
}

// writeLoop ends when a write fails. The reader then finds out why, which may be a close code.
func (a *agent) writeLoop(ctx context.Context, conn *websocket.Conn, answers <-chan protocol.LogAnswer) {
	ticker := time.NewTicker(protocol.Period)
	defer ticker.Stop()
	for up := (protocol.Up{Hello: &a.hello, Report: a.report.Load()}); ; {
		writing, cancel := context.WithTimeout(ctx, linkTimeout)
		err := wsjson.Write(writing, conn, up)
		cancel()
		if err != nil {
			return
		}
		select {
		case <-ctx.Done():
			return
		case answer := <-answers:
			up = protocol.Up{Log: &answer}
			continue
		case <-a.reported:
			ticker.Reset(protocol.Period)
		case <-ticker.C:
		}
		up = protocol.Up{Report: a.report.Load()}
	}
}

func (a *agent) readLog(ctx context.Context, request protocol.LogRequest) protocol.LogAnswer {
	limit := min(max(request.Limit, 0), maxLog)
	if request.Container == "" {
		return protocol.LogAnswer{ID: request.ID, Text: a.logTail.tail(limit)}
	}
	text, err := a.runner.Log(ctx, a.ledger.providerID(request.Container), limit)
	return protocol.LogAnswer{ID: request.ID, Text: string(text), Missing: err != nil}
}
