package events

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/coder/websocket"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/socket"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// backlog is how far a watcher may fall behind. Frames are shared, so few watchers cost this much.
	backlog = 4 << 20
	// pingEvery keeps quiet sockets open through proxies, and finds dead ones.
	pingEvery = 55 * time.Second
	// maxMessages is how many a watcher may send in a minute. Each is answered, and unread answers would pile up.
	maxMessages = 120
)

type watcher struct {
	*socket.Socket
	expiry *time.Timer
	// follows has its keys in Hub.audiences.
	follows []string
	// perPlayer is how many sockets its player may have.
	perPlayer int
	// move finds room for the socket among those of a new caller.
	move func(auth.Caller) error
}

// Accept upgrades a request and serves its events in the background until it drops or serving ends.
// move, which must not block, is told whenever the caller changes. If it refuses, the socket is anonymous.
func (h *Hub) Accept(
	serving context.Context, w http.ResponseWriter, r *http.Request,
	by auth.Caller, perPlayer int, move func(auth.Caller) error,
) error {
	if r.Header.Get("Upgrade") == "" {
		return world.Refuse(wire.Invalid, "this route is a WebSocket; send an upgrade request")
	}
	h.mu.RLock()
	err := h.checkSocketLimit(by, perPlayer)
	h.mu.RUnlock()
	if err != nil {
		return err
	}
	h.sockets.Serve(serving, w, r, backlog, func(conn *socket.Socket) {
		h.serve(&watcher{Socket: conn, perPlayer: perPlayer, move: move}, by)
	})
	return nil
}

func (h *Hub) checkSocketLimit(by auth.Caller, perPlayer int) error {
	if by.Role == auth.Player && len(h.byPlayer[by.ID]) >= perPlayer {
		return world.Shed(wire.RateLimited, "this player has too many event sockets; close one")
	}
	return nil
}

// Wait returns when every socket has closed.
func (h *Hub) Wait() { h.sockets.Wait() }

func (h *Hub) serve(w *watcher, by auth.Caller) {
	defer w.KeepAlive(pingEvery)()
	defer func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.remove(w)
		h.audiences.follow(w)
	}()
	h.mu.Lock()
	h.audiences.follow(w, everyProxy)
	h.mu.Unlock()
	minute, messages := time.Now(), 0
	for h.identify(w, by); ; {
		_, frame, err := w.Read(context.Background())
		if err != nil {
			return
		}
		if time.Since(minute) > time.Minute {
			minute, messages = time.Now(), 0
		}
		messages++
		if messages > maxMessages {
			// The peer may be gone.
			_ = w.Close(websocket.StatusPolicyViolation, "too many messages; send at most two a second")
			return
		}
		if err := h.hear(w, frame); err != nil {
			w.refuse(err)
		}
	}
}

func (h *Hub) hear(w *watcher, frame []byte) error {
	var m struct {
		wire.Auth
		Proxies json.RawMessage `json:"proxies"`
	}
	var ids []string
	switch err := json.Unmarshal(frame, &m); {
	case err == nil && m.Type == "auth":
		by, err := h.tokens.Verify(m.Token)
		if err == nil {
			h.identify(w, by)
		}
		return err
	case err == nil && m.Type == "watch" && json.Unmarshal(m.Proxies, &ids) == nil:
		return h.watch(w, ids)
	}
	return world.Refuse(wire.Invalid,
		`the only messages to send here are {"type":"auth","token":…} and {"type":"watch","proxies":[…]}`)
}

func (w *watcher) refuse(err error) {
	refusal := world.AsRefusal(err)
	w.Send(socket.Encode(wire.Event{
		Type: wire.EventError, Code: refusal.Code, Joined: wire.Joined{Detail: refusal.Detail},
	}))
}

// identify says who is watching. When their token expires they see only what anybody may, until they renew it.
func (h *Hub) identify(w *watcher, by auth.Caller) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.remove(w)
	err := h.checkSocketLimit(by, w.perPlayer)
	if err == nil {
		err = w.move(by)
	}
	if err != nil {
		h.signOut(w, err)
		return
	}
	h.watchers[w] = by
	w.Send(socket.Encode(wire.Event{Type: wire.EventHello, Player: by.ID, Role: string(by.Role)}))
	if by.Anonymous() {
		return
	}
	if by.Role == auth.Admin {
		h.admins[w] = true
	}
	if by.Role == auth.Player || by.Staff() {
		h.byPlayer[by.ID] = append(h.byPlayer[by.ID], w)
	}
	w.expiry = time.AfterFunc(time.Until(by.Expires), func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.watchers[w] == by {
			h.remove(w)
			h.signOut(w, world.Refuse(wire.Unauthenticated, "the token has expired; send auth with a new one"))
		}
	})
}

// signOut makes a watcher that has been removed an anonymous one, and tells it why.
func (h *Hub) signOut(w *watcher, why error) {
	h.watchers[w] = auth.Caller{}
	w.refuse(why)
	_ = w.move(auth.Caller{}) // which closes the socket if it fails
}

func (h *Hub) remove(w *watcher) {
	by := h.watchers[w]
	delete(h.watchers, w)
	if by.Anonymous() {
		return
	}
	w.expiry.Stop()
	delete(h.admins, w)
	// Their entries in h.waiting go when their queue next moves.
	h.byPlayer[by.ID] = slices.DeleteFunc(h.byPlayer[by.ID], func(other *watcher) bool { return other == w })
	if len(h.byPlayer[by.ID]) == 0 {
		delete(h.byPlayer, by.ID)
	}
}
