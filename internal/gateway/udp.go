package gateway

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/worldtree/worldtree/internal/gateway/datagram"
	"github.com/worldtree/worldtree/internal/gateway/handshake"
	"github.com/worldtree/worldtree/internal/gateway/protocol"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/providers"
)

const (
	// maxHeldDatagrams and maxHeldBytes bound what waits for a game. Later datagrams are dropped.
	maxHeldDatagrams = 16
	maxHeldBytes     = 8 << 10
	// quietAfterCut is how long a client must be silent before its port may begin anew. Until it has given up, what it
	// sends would otherwise wake the world that has just let it go.
	quietAfterCut = 3 * time.Second
)

// udpPort is an open UDP port, with a flow for each client.
type udpPort struct {
	*gateway
	listener *listener
	socket   *datagram.Socket

	mu      sync.Mutex
	flows   map[netip.AddrPort]*flow
	retired bool
}

// flow is a UDP client. Its own fields are guarded by its port's mutex.
type flow struct {
	*connection
	wish
	peer datagram.Peer
	// game is nil until there is one, and held is what waits for it.
	game *datagram.Socket
	held [][]byte
}

func (g *gateway) listenUDP(l *listener, address string) (retire func(), _ error) {
	socket, err := datagram.Listen(address)
	if err != nil {
		return nil, err
	}
	p := &udpPort{gateway: g, listener: l, socket: socket}
	g.work.Go(func() { socket.Receive(p.receive) })
	return func() { g.work.Go(func() { p.remove(nil) }) }, nil
}

// remove forgets a flow, or with nil retires the port. A retired port is closed with its last flow.
func (p *udpPort) remove(f *flow) {
	p.mu.Lock()
	if f == nil {
		p.retired = true
	} else if p.flows[f.client] == f {
		delete(p.flows, f.client)
	}
	unused := p.retired && len(p.flows) == 0
	p.mu.Unlock()
	if unused {
		_ = p.socket.Close()
	}
}

// receive takes datagrams that came in a row from one client.
func (p *udpPort) receive(from *datagram.Peer, datagrams [][]byte) {
	client := unmapped(from.Address)
	p.mu.Lock()
	defer p.mu.Unlock()
	for n, data := range datagrams {
		f := p.flows[client]
		if f == nil || f.kind == protocol.Attach && f.port == f.world.Gateway.Port && joins(f.world, data) {
			if f = p.begin(from, data, f); f == nil {
				continue
			}
		}
		if f.game != nil && f.kind == protocol.Join {
			f.forward(datagrams[n:])
			return
		}
		f.forward(datagrams[n : n+1])
	}
}

func (f *flow) forward(datagrams [][]byte) {
	f.in.Add(size(datagrams))
	switch {
	case f.ctx.Err() != nil:
	case f.game != nil:
		f.game.Send(nil, datagrams)
	case len(f.held) < maxHeldDatagrams && size(f.held)+size(datagrams) <= maxHeldBytes:
		f.held = append(f.held, slices.Clone(datagrams[0]))
	}
}

func size(datagrams [][]byte) (bytes int64) {
	for _, data := range datagrams {
		bytes += int64(len(data))
	}
	return bytes
}

func isQuery(w *protocol.World, data []byte) bool {
	return w.Gateway.Protocol == providers.QueryA2S && handshake.IsA2S(data) ||
		w.Gateway.Protocol == providers.QueryRakNet && handshake.IsRakNetPing(data)
}

// joins reports whether a datagram begins a join. Those of the protocols that join over TCP never do.
func joins(w *protocol.World, data []byte) bool {
	speaks := w.Gateway.Protocol
	return speaks != providers.QueryMinecraft && speaks != providers.GatewayWebSocket &&
		!isQuery(w, data) && handshake.Joins(w.Gateway, data) == nil
}

// begin deals with a client's first datagram, and returns its flow if it gets one. That replaces old, in which the
// client had no seat.
func (p *udpPort) begin(from *datagram.Peer, data []byte, old *flow) *flow {
	use, w := p.lookUp(p.listener)
	if w == nil || p.retired {
		return nil
	}
	if isQuery(w, data) {
		p.answer(from, w, data)
		return nil
	}
	wish, possible := wishOf(w, use.name, joins(w, data))
	if !possible || len(data) > maxHeldBytes {
		p.connections.drop(protocol.NotAJoin)
		return nil
	}
	c := p.accept(unmapped(from.Address), wish.phase())
	if c == nil {
		return nil
	}
	if old != nil {
		old.close()
	}
	f := &flow{connection: c, wish: wish, peer: from.Clone()}
	if p.flows == nil {
		p.flows = map[netip.AddrPort]*flow{}
	}
	p.flows[c.client] = f
	p.connections.expire(c, w.Gateway.UDPTimeout.Std())
	p.work.Go(func() { p.connect(f) })
	return f
}

// connect finds a flow its game, and sends that what was held.
func (p *udpPort) connect(f *flow) {
	conn, _ := p.dial(f.ctx, f.connection, "udp", f.wish)
	if conn == nil {
		p.remove(f)
		p.connections.release(f.connection)
		return
	}
	game := datagram.Connected(conn.(*net.UDPConn))
	context.AfterFunc(f.ctx, func() { _ = game.Close() })
	p.mu.Lock()
	defer p.mu.Unlock()
	if f.proxied() && len(f.held) > 0 {
		dialled := netip.AddrPortFrom(p.socket.Dialled(&f.peer), uint16(p.listener.port))
		f.held[0] = append(handshake.ProxyHeader("udp", f.client, dialled), f.held[0]...)
	}
	game.Send(nil, f.held)
	f.game, f.held = game, nil
	// The relay gets a goroutine of its own, whose stack the dial has not grown.
	p.work.Go(func() { p.relay(f, game) })
}

func (p *udpPort) relay(f *flow, game *datagram.Socket) {
	game.Receive(func(_ *datagram.Peer, datagrams [][]byte) {
		f.out.Add(size(datagrams))
		p.socket.Send(&f.peer, datagrams)
	})
	p.connections.release(f.connection)
	giveUp := time.Now().Add(f.world.Gateway.UDPTimeout.Std())
	for heard := int64(-1); !f.silent.Load() && heard != f.in.Load() && time.Now().Before(giveUp); {
		heard = f.in.Load()
		select {
		case <-time.After(quietAfterCut):
		case <-p.stopping:
			giveUp = time.Time{}
		}
	}
	p.remove(f)
}

// answer answers a status query from what the manager last said.
func (p *udpPort) answer(from *datagram.Peer, w *protocol.World, query []byte) {
	client := unmapped(from.Address)
	// The source may be forged, and a pong is larger than its ping.
	if _, ok := p.queries.Take(auth.AddressKey(client.Addr())); !ok {
		p.connections.drop(protocol.RateLimited)
		return
	}
	var answer []byte
	if w.Gateway.Protocol == providers.QueryRakNet {
		answer = handshake.RakNetPong(w, query)
	} else if answer = handshake.AnswerA2S(w, query, p.challenge(client.Addr())); answer == nil {
		return
	}
	if !w.Restricted {
		p.socket.Send(from, [][]byte{answer})
	} else if c := p.accept(client, asking); c != nil {
		peer := from.Clone()
		p.work.Go(func() {
			defer p.connections.release(c)
			if p.mayLook(c, "udp", w) {
				p.socket.Send(&peer, [][]byte{answer})
			}
		})
	}
}

// challenge is what only the holder of an address can learn. It changes every hour.
func (g *gateway) challenge(client netip.Addr) [4]byte {
	mac := hmac.New(sha256.New, []byte(g.challengeKey))
	_, _ = mac.Write(time.Now().UTC().AppendFormat(client.AsSlice(), "2006010215")) // never fails
	return [4]byte(mac.Sum(nil))
}
