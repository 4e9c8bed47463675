// Package game is the game server's half of the SDK. It keeps an instance's link to the manager:
// it redials, sends heartbeats, keeps the roster and repeats what a dropped link lost.
//
//	err := game.Run(ctx, func(ctx context.Context, instance game.Instance) error {
//		port, err := instance.Port("game")
//		server, err := game.Connect(ctx, instance.Assignment, game.Options{OnEvict: kick, OnDrain: saveAndFinish})
//		defer server.Close()
//		saved, err := server.Load(ctx, wire.ScopeWorld, "main")
//		server.Ready()
//		visit, err := server.Admit(ctx, ticket) // for each player who connects
//		err = server.Leave(ctx, visit, game.PlayerSave{Data: inventory})
//		<-server.Over()
//		return nil
//	})
//
// All methods are safe for concurrent use. Those that take a context wait for the manager's answer,
// through dropped links and outages, until the context ends.
package game

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Options are all optional. Callbacks run apart from the link, so they may block and call the
// Server. They may run at the same time as each other, and before Connect or Admit has returned.
type Options struct {
	// OnEvict should disconnect the player and call Leave. It is called once for a visit.
	OnEvict func(s *Server, v *Visit, reason string)
	// OnDrain should warn the players, save, and call Done. It is called once.
	OnDrain func(s *Server, drain wire.Drain)
	// OnChanged hears that another shard wrote a save. Calls come one at a time,
	// and those that pile up for one save are folded into the newest.
	OnChanged func(s *Server, changed wire.Changed)
	// OnAnnounce should show an owner's message to the players, as plain text.
	OnAnnounce func(wire.Announce)
	// OnKick should disconnect the player without a ticket who has this name.
	OnKick func(wire.Kick)
	// OnSettings gets all of the world's settings after one has changed, also if that was while the link was down.
	// OnCommand gets a line that somebody has typed at the console. Calls of the two come in order, one at a time.
	OnSettings func(wire.Settings)
	OnCommand  func(wire.Command)
	// OnMessage gets what others publish on the topics of Subscribe, one call at a time. While 1,000 wait, more are lost.
	OnMessage func(s *Server, message wire.Message)
	// OnQuestion answers what the manager asks of a wrapper. No other game is asked.
	OnQuestion func(wire.Question) wire.Answer
	// OnNotice gets each message that answers no request, as it came and whatever its type. It alone must not block.
	OnNotice func(kind string, frame []byte)
	// OnRedial is called when a dropped link is back. Changes made meanwhile were not announced.
	OnRedial func(s *Server)

	// Logger defaults to slog.Default.
	Logger *slog.Logger
	// HTTPClient dials the link. Set it to trust a private certificate authority.
	HTTPClient *http.Client
}

// Server is one instance, linked to the manager.
type Server struct {
	url, token string
	options    Options
	log        *slog.Logger
	container  *container // nil outside Run

	life    context.Context // ends with ErrOver, ErrClosed or a refused token
	end     context.CancelCauseFunc
	over    chan struct{}
	stopped chan struct{}
	lastID  atomic.Int64
	drained sync.Once
	changes changes
	inbox   chan wire.Message

	mu      sync.Mutex
	link    *link         // nil while it is down
	linked  chan struct{} // closed when link is next set
	linkErr error         // why the link is down
	start   wire.Start
	// noticed is closed when the last call of OnSettings or OnCommand has returned.
	noticed   chan struct{}
	visits    map[wire.Presence]*Visit
	topics    map[wire.Topic]bool
	readiness *wire.Readiness // nil until Ready
	joinable  bool
	// unticketed is nil until the game reports some.
	unticketed *wire.Unticketed
}

// Connect opens the link and returns once the manager has said which instance this is.
// It keeps trying until ctx ends, which has no effect afterwards: call Close to drop the link.
func Connect(ctx context.Context, a wire.Assignment, options Options) (*Server, error) {
	url, err := linkURL(a.URL)
	if err != nil {
		return nil, err
	}
	s := &Server{
		url: url, token: a.Token, options: options, log: cmp.Or(options.Logger, slog.Default()),
		over: make(chan struct{}), stopped: make(chan struct{}), linked: make(chan struct{}),
		visits: map[wire.Presence]*Visit{}, topics: map[wire.Topic]bool{}, joinable: true,
	}
	if s.container, _ = ctx.Value(containerKey{}).(*container); s.container != nil {
		s.container.markLinked(a.InstanceID)
	}
	s.life, s.end = context.WithCancelCause(context.WithoutCancel(ctx))
	if options.OnMessage != nil {
		s.inbox = make(chan wire.Message, maxInbox)
		go s.passMessages()
	}
	go s.keepLinked()
	if _, err := s.awaitLink(ctx); err != nil {
		s.Close()
		return nil, fmt.Errorf("link to %s: %w", url, err)
	}
	return s, nil
}

// Start says which instance this is: its zone, map, size and proxy.
func (s *Server) Start() wire.Start {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.start
}

// Ready says that the map is loaded and the ports are open. No ticket is issued before it.
func (s *Server) Ready() { s.ReadyAt(wire.Readiness{}) }

// ReadyAt is Ready for a game that knows its ports better than its provider does.
func (s *Server) ReadyAt(r wire.Readiness) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r.Header = wire.Header{Type: "ready", ID: []byte(readyID)}
	s.readiness = &r
	if s.link != nil {
		notify(s.link.readyDue)
	}
}

// SetJoinable with false stops new players from being sent here. Held seats are still honoured.
func (s *Server) SetJoinable(joinable bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.joinable != joinable && s.link != nil {
		notify(s.link.heartbeatDue)
	}
	s.joinable = joinable
}

// SetUnticketed reports the players who came with no ticket. They count as players, and own no saves.
func (s *Server) SetUnticketed(players wire.Unticketed) {
	players.Count = min(players.Count, wire.MaxUnticketed) // or every heartbeat would be refused
	players.Names = slices.Clone(players.Names[:min(len(players.Names), wire.MaxUnticketedNames)])
	s.mu.Lock()
	defer s.mu.Unlock()
	if !reflect.DeepEqual(s.unticketed, &players) && s.link != nil {
		notify(s.link.heartbeatDue)
	}
	s.unticketed = &players
}

// Done says that everything is saved, and waits until the manager has ended the instance.
// Players' saves and leaves that are under way are finished first.
func (s *Server) Done(ctx context.Context, reason string) error {
	return s.Finish(ctx, wire.Done{Reason: reason})
}

// Finish is Done for a game that may have to report a failed save or a crash.
func (s *Server) Finish(ctx context.Context, done wire.Done) error {
	err := s.awaitVisits(ctx)
	if err == nil {
		done.Header = s.header("done")
		err = s.call(ctx, &request{header: done.Header, message: &done}, nil)
	}
	if errors.Is(err, ErrOver) {
		return nil
	}
	return err
}

// Over is closed when the manager says that the instance is over. The game should then exit.
func (s *Server) Over() <-chan struct{} { return s.over }

// Close drops the link for good and fails all calls with ErrClosed. It does not say Done.
func (s *Server) Close() {
	s.end(ErrClosed)
	<-s.stopped
}
