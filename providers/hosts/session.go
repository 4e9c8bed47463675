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
	"github.com/worldtree/worldtree/internal/backend"
	"github.com/worldtree/worldtree/internal/bus"
	"github.com/worldtree/worldtree/internal/socket"
	"github.com/worldtree/worldtree/internal/store"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers/hosts/protocol"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// quiet is how long a socket may carry nothing from its host.
	quiet        = 8 * protocol.Period
	closeInvalid = int(websocket.StatusPolicyViolation)
)

var hostname = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,252}$`)

// session is one connection of one host.
type session struct {
	b        *backend.Backend
	socket   *socket.Socket
	name, id string
	// firstOrders is when the host was first told what to run.
	firstOrders atomic.Pointer[time.Time]
	// asked counts the requests for logs that it has yet to answer.
	asked atomic.Int32
	// withheld has a fault for each build that its agent is too old to be told of.
	withheld atomic.Pointer[[]string]
	// first and last are its reports.
	first, last protocol.Report
}

// Accept serves the WebSocket of the named host, which dialled from an address, until it or serving ends.
// It returns an error only if it has not answered the request.
func (pool Pool) Accept(serving context.Context, w http.ResponseWriter, r *http.Request, name, from string) error {
	if err := pool.admit(r.Context(), name); err != nil {
		return err
	}
	socket.Serve(serving, w, r, 2*protocol.MaxMessage, func(conn *socket.Socket) {
		conn.SetReadLimit(protocol.MaxMessage)
		ctx := context.WithoutCancel(r.Context())
		s := &session{b: pool.Backend, socket: conn, name: name, id: uuid.NewString()}
		if first, ok := s.read(ctx); ok && s.greet(ctx, pool.Providers, first.Hello, from) {
			s.serve(ctx, first)
		}
	})
	return nil
}

func (pool Pool) admit(ctx context.Context, name string) error {
	if len(pool.Providers) == 0 {
		return world.Refuse(wire.NotFound, "this manager takes no hosts; add a provider of the kind hosts to worldtree.yaml")
	}
	if name == "link" {
		return world.Refuse(wire.Invalid, "a host cannot be named link, since %s is taken; mint its token with another subject", protocol.Path)
	}
	if err := checkName(name); err != nil {
		return err
	}
	h, err := pool.Backend.Store.HostGet(ctx, name)
	if store.Missing(err) {
		return nil
	} else if Mode(h.Mode) == Revoked {
		return world.Refuse(wire.Forbidden, protocol.Revoked)
	}
	return err
}

func (s *session) read(ctx context.Context) (up protocol.Up, ok bool) {
	ctx, cancel := context.WithTimeout(ctx, quiet)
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
func (s *session) greet(ctx context.Context, among []*Provider, hello *protocol.Hello, from string) bool {
	row, err := introduce(among, hello, from)
	if err != nil {
		s.b.Log.Warn("a host was turned away", "host", s.name, "error", err)
		s.socket.End(closeInvalid, err.Error())
		return false
	}
	row.Name, row.Session, row.Now = s.name, s.id, s.b.Clock.Now()
	n, err := s.b.Store.HostConnect(ctx, row)
	switch {
	case err != nil:
		s.b.Report(err, "record a host", "host", s.name)
		s.socket.End(socket.TryLater, "the manager could not record this host")
	case n == 0:
		s.socket.End(protocol.CloseRevoked, protocol.Revoked)
	default:
		s.b.Log.Info("a host has connected", "host", s.name, "provider", row.Provider, "region", row.Region, "address", row.Address)
		s.b.Bus.Say(bus.Host, s.name) // an older session finds that it is replaced
	}
	return err == nil && n > 0
}

// introduce checks a hello. Its errors fit in a close frame.
func introduce(among []*Provider, hello *protocol.Hello, from string) (row db.HostConnectParams, err error) {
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
	case hello.PingPort < 0 || hello.PingPort > 65535:
		return row, errors.New("the host's ping port must be from 0 to 65535")
	}
	return db.HostConnectParams{
		Provider: among[at].o.Name, Region: cmp.Or(hello.Region, among[at].o.Region), Address: address, PingPort: hello.PingPort,
		Version: world.Tidy(hello.Version), Platform: world.Tidy(hello.Platform),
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
			s.b.Report(s.record(ctx, *up.Report), "record a host's report", "host", s.name) // the next says it all again
		}
		if up.Log != nil {
			s.answerLog(*up.Log)
		}
	}
	s.socket.Drop()
	stop()
	wg.Wait()
	s.b.Report(s.b.Store.HostDisconnect(ctx, s.name, s.id), "record that a host has gone", "host", s.name)
	s.b.Log.Info("a host has disconnected", "host", s.name)
}

// send is the only reader of the host's orders, so older ones never follow newer.
func (s *session) send(ctx context.Context) {
	wake := make(chan struct{}, 1)
	defer s.b.Bus.Wake(bus.Host, s.name, wake)()
	defer s.b.Bus.Wake(bus.Catalog, bus.All, wake)()
	defer s.b.Bus.Wake(bus.Missed, bus.All, wake)()
	ticker := time.NewTicker(protocol.Period)
	defer ticker.Stop()
	for {
		// A query is left to finish, since cancelling one costs its connection.
		s.b.Report(s.sendOrders(context.WithoutCancel(ctx)), "read a host's orders", "host", s.name)
		select {
		case <-ctx.Done():
			return
		case <-wake:
		case <-ticker.C:
		}
	}
}

// sendOrders sends all of the orders or nothing, since a host stops what they leave out.
func (s *session) sendOrders(ctx context.Context) error {
	h, err := s.b.Store.HostGet(ctx, s.name)
	switch {
	case store.Missing(err):
		s.socket.End(socket.TryLater, "the manager has forgotten this host")
	case err != nil:
		return err
	case Mode(h.Mode) == Revoked:
		s.socket.End(protocol.CloseRevoked, protocol.Revoked)
	case h.Session != s.id:
		s.socket.End(protocol.CloseReplaced, "another agent has connected under this name")
	default:
		orders, err := s.orders(ctx, h)
		if err != nil {
			return err
		}
		s.socket.SendNow(socket.Encode(protocol.Down{Orders: &orders}))
		s.firstOrders.CompareAndSwap(nil, new(time.Now()))
	}
	return nil
}

func (s *session) orders(ctx context.Context, h db.Host) (protocol.Orders, error) {
	orders := protocol.Orders{Installation: s.b.Installation.ID, Builds: []protocol.Build{}, Containers: []protocol.Order{}}
	blueprint, err := s.b.Store.BlueprintGet(ctx)
	if err != nil {
		return orders, err
	}
	builds, err := s.b.Store.BuildsServing(ctx)
	if err != nil {
		return orders, err
	}
	var withheld []string
	for _, row := range builds {
		if rule, planned := world.RuleFor(blueprint.Rules, row.Build, h.Name, h.Region); planned && len(row.Spec.Command) > 0 {
			if !s.first.Understands(row.Spec) {
				withheld = append(withheld, tooOldFor(row.Build))
				continue
			}
			if row.Spec.Revision = row.Revision; Mode(h.Mode) != Active {
				rule.Warm = 0
			}
			orders.Builds = append(orders.Builds, buildFor(row.Spec.Packed(), rule.Warm))
		}
	}
	s.withheld.Store(&withheld)
	rows, err := s.b.Store.HostOrders(ctx, h.Name)
	for _, row := range rows {
		order := protocol.Order{ID: row.ID}
		if row.Start != nil {
			err = errors.Join(err, json.Unmarshal(row.Start, &order.Start))
		}
		// An order may have been written for a newer agent, which this one has replaced.
		if order.Start != nil && !s.first.Understands(order.Start.Build.Spec) {
			order.Start = nil
		}
		orders.Containers = append(orders.Containers, order)
	}
	return orders, err
}
