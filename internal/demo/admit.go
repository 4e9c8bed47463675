package demo

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/coder/websocket"

	"github.com/worldtree/worldtree/internal/demo/protocol"
	"github.com/worldtree/worldtree/sdk/go/game"
)

// joinTimeout bounds the wait for a ticket. Its admission gets as long again.
const joinTimeout = 15 * time.Second

var notAdmitted = refusal(protocol.Unavailable, "this instance cannot let you in now; join again")

// ServeHTTP serves one player, from their ticket to their last save.
func (i *instance) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !i.room.whileOpen(func() { i.sockets.Add(1) }) {
		http.Error(w, "this instance is closing; join again", http.StatusServiceUnavailable)
		return
	}
	defer i.sockets.Done()
	// Any origin will do: the ticket is the credential, and no cookie is read.
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{OriginPatterns: []string{"*"}})
	if err != nil {
		return
	}
	ctx := context.WithoutCancel(r.Context())
	socket := newSocket(ctx, conn)
	defer socket.close()

	visit, join := i.admit(ctx, socket)
	if visit == nil {
		return
	}
	s := newSession(i, socket, visit, join.Name)
	if !i.room.enter(s, join.ID) {
		socket.answer(join.ID, notAdmitted)
		s.report(i.server.Leave(ctx, visit, game.PlayerSave{}))
		return
	}
	s.play(ctx)
}

// admit returns no visit if it refused the player or they went away.
func (i *instance) admit(ctx context.Context, s *socket) (*game.Visit, protocol.Request) {
	select {
	case i.lobby <- struct{}{}:
		defer func() { <-i.lobby }()
	default:
		s.send(refusal(protocol.Busy, "too many players are at the door; try again"))
		return nil, protocol.Request{}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-i.closed:
		case <-time.After(2 * joinTimeout):
		case <-ctx.Done():
		}
		cancel()
	}()

	waiting, stop := context.WithTimeout(ctx, joinTimeout)
	join, err := s.read(waiting)
	stop()
	switch {
	case err != nil && !errors.Is(err, errMalformed):
	case err != nil || join.Type != protocol.Join:
		s.answer(join.ID, refusal(protocol.Invalid, `the first message must be {"type":"join","ticket":"…"}`))
	case !validName(join.Name):
		s.answer(join.ID, refusal(protocol.Invalid, "name must be at most %d printable characters", protocol.MaxName))
	default:
		return i.spend(ctx, s, join), join
	}
	return nil, join
}

func (i *instance) spend(ctx context.Context, s *socket, join protocol.Request) *game.Visit {
	var visit *game.Visit
	err := game.ErrBadTicket
	if join.Ticket != "" {
		visit, err = i.server.Admit(ctx, join.Ticket)
	}
	switch {
	case errors.Is(err, game.ErrBadTicket):
		s.answer(join.ID, refusal(protocol.BadTicket,
			"the ticket is unknown, used or expired; join the world again for a new one"))
	case err != nil:
		i.log.Warn("could not admit a player", "error", err)
		answer := notAdmitted
		answer.Code = cmp.Or(string(game.CodeOf(err)), answer.Code)
		s.answer(join.ID, answer)
	}
	return visit
}
