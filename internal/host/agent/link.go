package agent

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/coder/websocket"

	"github.com/worldtree/worldtree/internal/infra/uplink"
	"github.com/worldtree/worldtree/providers/hosts/protocol"
)

const (
	// linkTimeout leaves time to redial before the manager gives this host up.
	linkTimeout = 4 * protocol.Period
	// maxLog fits in a message however JSON escapes it.
	maxLog = 1 << 20
)

// stayLinked redials until ctx ends or the manager dismisses this agent.
func (a *agent) stayLinked(ctx context.Context) error {
	u := uplink.Uplink{
		URL: a.URL, Path: protocol.Path, Token: a.Token, Role: "host", Timeout: linkTimeout,
		MaxMessage: protocol.MaxMessage, Log: a.Log, Unaffected: "the games go on", Final: dismissal,
	}
	return u.Keep(ctx, a.readMessage, a.writeLoop)
}

func dismissal(err error) error {
	// Any other 403, such as a firewall's, must not end the games.
	refusal, refused := errors.AsType[*uplink.Refusal](err)
	switch status := websocket.CloseStatus(err); {
	case status == protocol.CloseRevoked,
		refused && refusal.Status == http.StatusForbidden && refusal.Detail == protocol.Revoked:
		return ErrRevoked
	case status == protocol.CloseReplaced:
		return ErrReplaced
	}
	return nil
}

func (a *agent) readMessage(ctx context.Context, l *uplink.Link) error {
	var down protocol.Down
	if err := l.Read(ctx, &down); err != nil {
		return err
	}
	if down.Orders != nil {
		a.orders.Store(down.Orders)
		a.changed.notify()
	}
	if down.Log != nil {
		// The next read finds out why a write failed.
		_ = l.Write(ctx, protocol.Up{Log: new(a.readLog(ctx, *down.Log))})
	}
	return nil
}

func (a *agent) writeLoop(ctx context.Context, l *uplink.Link) {
	ticker := time.NewTicker(protocol.Period)
	defer ticker.Stop()
	for up := (protocol.Up{Hello: &a.hello, Report: a.report.Load()}); l.Write(ctx, up) == nil; {
		select {
		case <-ctx.Done():
			return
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
	if request.After != nil {
		out, err := a.runner.LogAfter(ctx, a.ledger.providerID(request.Container), *request.After)
		return protocol.LogAnswer{ID: request.ID, Text: out.Text, Next: &out.Next, Skipped: out.Skipped,
			Missing: err != nil}
	}
	text, err := a.runner.Log(ctx, a.ledger.providerID(request.Container), limit)
	return protocol.LogAnswer{ID: request.ID, Text: string(text), Missing: err != nil}
}
