package hosts

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"github.com/google/uuid"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/infra/socket"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers/hosts/protocol"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// readTimeout is how long a socket may carry nothing from its host.
	readTimeout  = 8 * protocol.Period
	closeInvalid = int(websocket.StatusPolicyViolation)
)

var (
	hostname = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,252}$`)

	errRevoked     = world.Refuse(wire.Forbidden, protocol.Revoked)
	errOtherRegion = errors.New("a host of this name is in a region that the token is not for; " +
		"use another name, or have an admin forget that host")
)

// session is one connection of one host.
type session struct {
	b        *backend.Backend
	socket   *socket.Socket
	name, id string
	// firstOrders is when the host was first told what to run.
	firstOrders atomic.Pointer[time.Time]
	// asked counts the requests for logs that it has yet to answer.
	asked    atomic.Int32
	withheld atomic.Pointer[withheld]
	// first and last are its reports.
	first, last protocol.Report
}

// Accept serves the WebSocket of the host that a token names, which dialled from an address, until it or serving ends.
// It returns an error only if it has not answered the request.
func (pool Pool) Accept(
	serving context.Context, w http.ResponseWriter, r *http.Request, by auth.Caller, from string,
) error {
	if err := pool.admit(r.Context(), by.ID); err != nil {
		return err
	}
	socket.Serve(serving, w, r, 2*protocol.MaxMessage, func(conn *socket.Socket) {
		conn.SetReadLimit(protocol.MaxMessage)
		ctx := context.WithoutCancel(r.Context())
		s := &session{b: pool.Backend, socket: conn, name: by.ID, id: uuid.NewString()}
		if first, ok := s.read(ctx); ok && s.greet(ctx, pool.Providers, by, first.Hello, from) {
			s.serve(ctx, first)
		}
	})
	return nil
}

func (pool Pool) admit(ctx context.Context, name string) error {
	if len(pool.Providers) == 0 {
		return world.Refuse(wire.NotFound,
			"this manager takes no hosts; add a provider of the kind hosts to worldtree.yaml")
	}
	if name == "link" {
		return world.Refuse(wire.Invalid,
			"a host cannot be named link, since %s is taken; mint its token with another subject", protocol.Path)
	}
	if err := checkName(name); err != nil {
		return err
	}
	return notingDelay(pool.Backend, name, func() error {
		h, err := pool.Backend.Store.HostGet(ctx, name)
		if postgres.Missing(err) {
			return nil
		} else if h.Mode == Revoked {
			return errRevoked
		}
		return err
	})
}

func (s *session) read(ctx context.Context) (up protocol.Up, ok bool) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	_, frame, err := s.socket.Read(ctx)
	if err == nil {
		if err = json.Unmarshal(frame, &up); err != nil {
			s.socket.End(closeInvalid, "a message could not be read; run the same version on the host and the manager")
		}
	}
	return up, err == nil
}

// greet makes this the host's newest session, or closes it and says why.
func (s *session) greet(
	ctx context.Context, among []*Provider, by auth.Caller, hello *protocol.Hello, from string,
) bool {
	row, err := checkHello(among, by, hello, from)
	if err != nil {
		s.reject(err)
		return false
	}
	row.Name, row.Session, row.Now = s.name, s.id, s.b.Clock.Now()
	err = notingDelay(s.b, s.name, func() error { return s.connect(ctx, by, row) })
	switch {
	case errors.Is(err, errRevoked):
		s.socket.End(protocol.CloseRevoked, protocol.Revoked)
	case errors.Is(err, errOtherRegion):
		s.reject(err)
	case err != nil:
		s.b.Log.Report(err, "record a host", "host", s.name)
		s.socket.End(socket.TryLater, "the manager could not record this host")
	default:
		s.b.Log.Info("a host has connected",
			"host", s.name, "provider", row.Provider, "region", row.Region, "address", row.Address)
		s.b.Bus.Notify(bus.Host, s.name) // an older session finds that it is replaced
	}
	return err == nil
}

func (s *session) reject(why error) {
	s.b.Log.Warn("a host was turned away", "host", s.name, "error", why)
	s.socket.End(closeInvalid, why.Error())
}

func (s *session) connect(ctx context.Context, by auth.Caller, row db.HostConnectParams) error {
	return s.b.Store.Tx(ctx, func(q *db.Queries) error {
		switch known, err := q.HostLock(ctx, s.name); {
		case postgres.Missing(err):
		case err != nil:
			return err
		case known.Mode == Revoked:
			return errRevoked
		case !by.MayName(known.Region): // Its orders and its games would pass to this agent.
			return errOtherRegion
		}
		return q.HostConnect(ctx, row)
	})
}

// checkHello checks a hello. Its errors fit in a close frame.
func checkHello(
	among []*Provider, by auth.Caller, hello *protocol.Hello, from string,
) (row db.HostConnectParams, err error) {
	if hello == nil {
		return row, errors.New("the first message must have a hello")
	}
	at := slices.IndexFunc(among, func(p *Provider) bool { return hello.Provider == "" || hello.Provider == p.o.Name })
	address := cmp.Or(hello.Address, from)
	ip, notIP := netip.ParseAddr(address)
	switch {
	case at < 0:
		return row, errors.New("the manager has no hosts provider of that name; check worldtree.yaml")
	case (notIP != nil || ip.Zone() != "") && !hostname.MatchString(address):
		return row, errors.New("the host's address must be an IP address or a DNS name, with no scheme or port")
	case world.CheckText("region", hello.Region, world.MaxName) != nil:
		return row, errors.New("the host's region must be a short name, such as eu")
	case !by.MayName(cmp.Or(hello.Region, among[at].o.Region)):
		return row, errors.New("the token is not for this host's region; " +
			"give --region one that it names, or make another token")
	case hello.PingPort < 0 || hello.PingPort > 65535:
		return row, errors.New("the host's ping port must be from 0 to 65535")
	}
	return db.HostConnectParams{
		Provider: among[at].o.Name, Region: cmp.Or(hello.Region, among[at].o.Region),
		Address: address, PingPort: hello.PingPort,
		Version: world.Sanitize(hello.Version), Platform: world.Sanitize(hello.Platform),
	}, nil
}

func (s *session) serve(ctx context.Context, first protocol.Up) {
	if first.Report != nil {
		s.first = *first.Report
	}
	sending, stop := context.WithCancel(ctx)
	var wg sync.WaitGroup
	wg.Go(func() { s.send(sending) })
	defer s.b.Bus.Listen(bus.HostLog, askKey(s.name), s.askLog)()
	for up, ok := first, true; ok; up, ok = s.read(ctx) {
		if up.Report != nil {
			err := notingDelay(s.b, s.name, func() error { return s.record(ctx, *up.Report) })
			s.b.Log.Report(err, "record a host's report", "host", s.name) // the next says it all again
		}
		if up.Log != nil {
			s.answerLog(*up.Log)
		}
	}
	s.socket.Drop()
	stop()
	wg.Wait()
	s.b.Log.Report(s.b.Store.HostDisconnect(ctx, s.name, s.id), "record that a host has gone", "host", s.name)
	s.b.Log.Info("a host has disconnected", "host", s.name)
}
