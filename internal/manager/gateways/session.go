package gateways

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/coder/websocket"

	"github.com/worldtree/worldtree/internal/gateway/protocol"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/metrics"
	"github.com/worldtree/worldtree/internal/infra/socket"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// readTimeout is how long a link may carry nothing from its gateway.
	readTimeout = 8 * protocol.Period
	// maxQuerying is how many of a gateway's requests may use the database at once.
	maxQuerying = 4
)

// session is one link of one gateway.
type session struct {
	*Gateways
	conn          *socket.Socket
	name, address string
	hello         protocol.Hello
	work          sync.WaitGroup
	// reports holds the latest one that is not yet stored.
	reports chan protocol.Report
	// known is closed once the gateway has a row, to which its connections refer.
	known chan struct{}
	// querying keeps a flood of clients from taking every connection to the database.
	querying chan struct{}

	mu       sync.Mutex
	requests map[int64]context.CancelFunc
}

// Accept serves the WebSocket of the gateway that a token names, which dialled from an address, until it or serving
// ends. It returns an error only if it has not answered the request.
func (g *Gateways) Accept(
	serving context.Context, w http.ResponseWriter, r *http.Request, by auth.Caller, from string,
) error {
	if g.site == nil {
		return world.Refuse(wire.NotFound,
			"this manager takes no gateways; add gateway: {host: NAME} to worldtree.yaml, and restart it")
	}
	socket.Serve(serving, w, r, protocol.MaxMessage, func(conn *socket.Socket) {
		conn.SetReadLimit(protocol.MaxMessage)
		s := &session{
			Gateways: g, conn: conn, name: by.ID, address: from,
			reports: make(chan protocol.Report, 1), known: make(chan struct{}),
			querying: make(chan struct{}, maxQuerying), requests: map[int64]context.CancelFunc{},
		}
		s.serve(context.WithoutCancel(r.Context()))
	})
	return nil
}

func (s *session) serve(ctx context.Context) {
	ctx, end := context.WithCancel(ctx)
	defer s.work.Wait()
	defer end()
	up, ok := s.read(ctx)
	if !ok {
		return
	}
	if up.Hello == nil || up.Report == nil || !world.IsID(up.Hello.ID) {
		s.refuse("the first message needs a hello with an id, and a report")
		return
	}
	s.hello = *up.Hello
	s.log.Info("a gateway has connected", "gateway", s.name, "address", s.address)
	s.metrics.Gateways.Inc()
	defer s.metrics.Gateways.Dec()
	s.conn.SendNow(socket.Encode(protocol.Down{Site: &protocol.Site{
		MinecraftPort: s.site.MinecraftPort, WebSocketPort: s.site.WebSocketPort(),
		TLS: strings.HasPrefix(s.site.WebSocketURL, "wss:"),
	}}))
	s.work.Go(func() { s.sendWorlds(ctx) })
	s.work.Go(func() { s.recordReports(ctx) })
	for ; ok; up, ok = s.read(ctx) {
		if up.Request != nil {
			s.begin(ctx, *up.Request)
		}
		if up.Report != nil {
			s.take(*up.Report)
		}
	}
}

func (s *session) read(ctx context.Context) (up protocol.Up, ok bool) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	_, frame, err := s.conn.Read(ctx)
	if err == nil {
		if err = json.Unmarshal(frame, &up); err != nil {
			s.refuse("a message could not be read")
		}
	}
	return up, err == nil
}

func (s *session) refuse(why string) {
	_ = s.conn.Close(websocket.StatusPolicyViolation, why+"; run the manager's version of the gateway")
}

func (s *session) send(down protocol.Down) { s.conn.Send(socket.Encode(down)) }

// take gives up the requests whose clients have gone, and hands the report on. It does not wait for the database.
func (s *session) take(r protocol.Report) {
	slices.Sort(r.Open)
	s.mu.Lock()
	for number, cancel := range s.requests {
		if _, open := slices.BinarySearch(r.Open, number); !open && number <= r.Last {
			cancel()
		}
	}
	s.mu.Unlock()
	select {
	case <-s.reports:
	default:
	}
	s.reports <- r
	s.send(protocol.Down{})
}

// begin answers a request in the background.
func (s *session) begin(ctx context.Context, r protocol.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.requests[r.Number] != nil {
		return
	}
	// Those that the gateway has given up since its last report are still here.
	if len(s.requests) >= 2*protocol.MaxRequests {
		s.answer(r, "", world.Shed(wire.Unavailable, "too many clients are waiting"))
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	s.requests[r.Number] = cancel
	s.work.Go(func() {
		defer cancel()
		if target, err := s.resolve(ctx, r); ctx.Err() == nil {
			s.answer(r, target, err)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.requests, r.Number)
	})
}

func (s *session) answer(r protocol.Request, target string, err error) {
	answer := protocol.Answer{Number: r.Number, Target: target}
	if err != nil {
		refusal := world.AsRefusal(err)
		answer.Code, answer.Detail = refusal.Code, refusal.Detail
	}
	if answer.Code == wire.Internal {
		s.log.Report(err, "answer a gateway", "gateway", s.name)
	}
	if r.Kind != protocol.Look {
		s.metrics.GatewayRequests.WithLabelValues(metrics.Outcome(err)).Inc()
	}
	s.send(protocol.Down{Answer: &answer})
}
