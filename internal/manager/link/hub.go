// Package link serves the WebSocket that each instance keeps to the manager.
package link

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/batch"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/infra/metrics"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/infra/socket"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/internal/manager/join"
	"github.com/worldtree/worldtree/internal/manager/messages"
	"github.com/worldtree/worldtree/internal/manager/party"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const authTimeout = 10 * time.Second

var errOver = world.Refuse(wire.InstanceOver, "this instance is over; the game should exit")

// Hub holds this replica's links.
type Hub struct {
	store     *postgres.Store
	seats     *seats.Seats
	bus       *bus.Bus
	clock     *clock.Clock
	log       backend.Log
	metrics   *metrics.Metrics
	agenda    *backend.Agenda
	health    *backend.Health
	delays    *backend.Delays
	occupancy *backend.Occupancy
	joiner    *join.Joiner
	parties   *party.Parties
	Options

	sessions  socket.Group
	beats     batch.Queue[*session]
	beatsOnce sync.Once
}

// Options is the rest of what a Hub needs.
type Options struct {
	Messages    *messages.Messages
	Tokens      *auth.Links
	LinkTimeout time.Duration
	// URL is where games reach the manager.
	URL     string
	Gateway *config.Gateway
}

// New returns a hub with no links.
func New(b *backend.Backend, joiner *join.Joiner, parties *party.Parties, o Options) *Hub {
	return &Hub{
		store: b.Store, seats: b.Seats, bus: b.Bus, clock: b.Clock, log: b.Log,
		metrics: b.Metrics, agenda: b.Agenda, health: b.Health, delays: b.Delays, occupancy: b.Occupancy,
		joiner: joiner, parties: parties, Options: o,
	}
}

// heartbeat is how often games must report: often enough to miss three and still redial in time.
func (h *Hub) heartbeat() time.Duration {
	return min(max((h.LinkTimeout/6).Truncate(time.Second), time.Second), 5*time.Second)
}

// Instance returns the live instance that a link token names.
func (h *Hub) Instance(ctx context.Context, token string) (db.InstanceGetRow, error) {
	instanceID, containerID, err := h.Tokens.Verify(token)
	if err != nil {
		return db.InstanceGetRow{}, err
	}
	row, err := h.store.InstanceGet(ctx, instanceID)
	if postgres.Missing(err) || err == nil && (row.Instance.EndedAt != nil || row.Container.ID != containerID) {
		return row, errOver
	}
	h.Excuse(instanceID, err)
	return row, err
}

// Accept upgrades a request and serves the link in the background until it drops or serving ends.
// With no token, the game's first message must be `auth`.
func (h *Hub) Accept(serving context.Context, w http.ResponseWriter, r *http.Request, token string) error {
	var row db.InstanceGetRow
	if token != "" {
		var err error
		if row, err = h.Instance(r.Context(), token); err != nil {
			return err
		}
	}
	if r.Header.Get("Upgrade") == "" {
		if token == "" {
			return world.Refuse(wire.Unauthenticated,
				"open a WebSocket here, with the JWT_TOKEN that the game was given")
		}
		return world.Refuse(wire.Invalid, "this route is a WebSocket; send an upgrade request")
	}
	h.sessions.Serve(serving, w, r, 1<<20, func(conn *socket.Socket) {
		var err error
		if token == "" {
			row, err = h.awaitAuth(context.WithoutCancel(serving), conn)
		}
		if err == nil {
			err = h.serve(serving, conn, row)
		}
		if err != nil {
			refuse(conn, err)
		}
	})
	return nil
}

// Wait returns when every link has ended and its last requests have finished.
func (h *Hub) Wait() { h.sessions.Wait() }

func (h *Hub) awaitAuth(ctx context.Context, conn *socket.Socket) (db.InstanceGetRow, error) {
	ctx, cancel := context.WithTimeout(ctx, authTimeout)
	defer cancel()
	var first wire.Auth
	if _, frame, err := conn.Read(ctx); err != nil || json.Unmarshal(frame, &first) != nil || first.Type != "auth" {
		return db.InstanceGetRow{}, world.Refuse(wire.Unauthenticated,
			`send the link token in an Authorization header, or {"type":"auth","token":…} first`)
	}
	return h.Instance(ctx, first.Token)
}

// refuse says why a link cannot be served, and closes it with the matching code.
func refuse(conn *socket.Socket, err error) {
	code := socket.TryLater
	switch world.CodeOf(err) {
	case wire.InstanceOver:
		code = wire.CloseOver
	case wire.Unauthenticated:
		code = wire.CloseUnauthenticated
	}
	if code != wire.CloseOver { // that code needs no explanation
		conn.SendNow(failure(nil, err))
	}
	_ = conn.Close(websocket.StatusCode(code), string(world.CodeOf(err)))
}

func failure(id json.RawMessage, err error) []byte {
	refusal := world.AsRefusal(err)
	return socket.Encode(wire.Failure{
		Header: wire.Header{Type: "error", ID: id}, Code: refusal.Code, Detail: refusal.Detail, Field: refusal.Field,
	})
}
