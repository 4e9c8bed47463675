package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"time"

	"github.com/worldtree/worldtree/internal/gateway/handshake"
	"github.com/worldtree/worldtree/internal/gateway/protocol"
	"github.com/worldtree/worldtree/providers"
)

const (
	// maxHeld bounds what is read of a client before it has a game. A browser's cookies may take most of that.
	maxHeld = 16 << 10
	// halfClosedHold is how long a client that has finished sending may wait in all. One that finishes later has given
	// up, and its login must not reach the game beside that of its next try.
	halfClosedHold = 2 * time.Second
	acceptPause    = 100 * time.Millisecond
)

// stream is a TCP client.
type stream struct {
	*gateway
	*connection
	// conn is the client's socket, or TLS over it.
	conn net.Conn
	// held is what it has sent and the game has not got.
	held []byte
}

func (g *gateway) listenTCP(l *listener, address string) (retire func(), _ error) {
	socket, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	g.work.Go(func() {
		for {
			conn, err := socket.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			} else if err != nil { // there may be no file descriptor to spare
				time.Sleep(acceptPause)
			} else if c := g.accept(addressOf(conn.RemoteAddr()), greeting); c == nil {
				_ = conn.Close()
			} else {
				g.work.Go(func() { (&stream{gateway: g, connection: c, conn: conn}).serve(l) })
			}
		}
	})
	return func() { _ = socket.Close() }, nil
}

func addressOf(a net.Addr) netip.AddrPort {
	return unmapped(a.(interface{ AddrPort() netip.AddrPort }).AddrPort())
}

func unmapped(a netip.AddrPort) netip.AddrPort { return netip.AddrPortFrom(a.Addr().Unmap(), a.Port()) }

func (s *stream) serve(l *listener) {
	socket := s.conn
	closeSocket := context.AfterFunc(s.ctx, func() { _ = socket.Close() })
	_ = socket.SetDeadline(time.Now().Add(s.handshakeWithin)) // a failure shows in the next read
	game := s.greet(s.lookUp(l))
	if game == nil {
		closeSocket()
		_ = s.conn.Close()
		s.connections.release(s.connection)
		return
	}
	// The relay gets goroutines of its own, whose stacks the greeting has not grown.
	s.held = nil
	s.relay(game)
}

// greet reads what the client wants, and returns its game's socket, or nil if it is done with.
func (s *stream) greet(use purpose, w *protocol.World) net.Conn {
	switch {
	case use.shared == providers.GatewayWebSocket:
		return s.greetWebSocket()
	case use.shared == providers.QueryMinecraft:
		return s.greetMinecraft(nil)
	case w == nil:
		return nil
	case use.name == w.Gateway.Port && w.Gateway.Protocol == providers.QueryMinecraft:
		return s.greetMinecraft(w)
	}
	err := handshake.ErrForeign // at any other port the game may speak first
	if use.name == w.Gateway.Port {
		err = s.read(func(data []byte) error { return handshake.Joins(w.Gateway, data) })
	}
	wish, possible := wishOf(w, use.name, err == nil)
	if !possible || err != nil && !errors.Is(err, handshake.ErrForeign) {
		s.connections.drop(protocol.NotAJoin)
		return nil
	}
	game, _ := s.connect(s.ctx, wish)
	return game
}

// greetMinecraft is given the port's own world, or nil to go by the host name.
func (s *stream) greetMinecraft(w *protocol.World) net.Conn {
	var m handshake.Minecraft
	err := s.read(func(data []byte) (err error) {
		m, err = handshake.ReadMinecraft(data)
		return err
	})
	if w == nil {
		w = s.named(m.Label, providers.QueryMinecraft)
	}
	if err != nil || w == nil {
		s.connections.drop(protocol.NotAJoin)
		return nil
	}
	if !m.Login {
		s.answerMinecraft(w, m)
		return nil
	}
	hold, cancel := context.WithTimeout(s.ctx, s.minecraftHold)
	defer cancel()
	game, answer := s.connect(hold, wish{world: w, kind: protocol.Join, port: w.Gateway.Port})
	if message, told := explain(w, answer); game == nil && told {
		s.say(handshake.MinecraftRefusal(message))
	}
	return game
}

func (s *stream) answerMinecraft(w *protocol.World, m handshake.Minecraft) {
	if !s.mayLook(s.connection, "tcp", w) {
		return
	}
	s.say(handshake.MinecraftStatus(w, m.Version))
	s.held = s.held[m.Size:]
	var pong []byte
	err := s.read(func(data []byte) (err error) {
		pong, err = handshake.MinecraftPong(data)
		return err
	})
	if err == nil {
		s.say(pong)
	}
}

func (s *stream) greetWebSocket() net.Conn {
	if s.certificate != nil {
		s.conn = tls.Server(s.conn, s.certificate.config.Load())
	}
	var ws handshake.WebSocket
	err := s.read(func(data []byte) (err error) {
		ws, err = handshake.ReadWebSocket(data, s.client.Addr())
		return err
	})
	if errors.Is(err, handshake.ErrForeign) {
		s.say(handshake.HTTPRefusal(http.StatusUpgradeRequired, "Open a WebSocket here, at a world's address."))
	}
	if err != nil {
		s.connections.drop(protocol.NotAJoin)
		return nil
	}
	refusal := handshake.HTTPRefusal(http.StatusNotFound, "No world is open to you at this address.")
	if w := s.named(ws.World, providers.GatewayWebSocket); w != nil {
		want := wish{world: w, kind: protocol.Join, port: w.Gateway.Port, instance: ws.Instance}
		if ws.Instance != "" {
			want.kind = protocol.Attach
		}
		s.held = ws.Request
		game, answer := s.connect(s.ctx, want)
		if game != nil {
			return s.awaitUpgrade(game)
		}
		if message, told := explain(w, answer); told {
			refusal = handshake.HTTPRefusal(http.StatusServiceUnavailable, message)
		}
	}
	s.say(refusal)
	return nil
}

// awaitUpgrade relays nothing more of the client's until the game has begun a WebSocket. Any other answer would
// leave the client free to send requests of its own, with any X-Forwarded-For.
func (s *stream) awaitUpgrade(game net.Conn) net.Conn {
	defer context.AfterFunc(s.ctx, func() { _ = game.Close() })()
	_ = game.SetReadDeadline(time.Now().Add(dialTimeout))
	answer, err := readUntil(game, nil, handshake.Upgraded)
	_ = game.SetReadDeadline(time.Time{})
	if err != nil {
		_ = game.Close()
		s.say(handshake.HTTPRefusal(http.StatusBadGateway, "The game did not open a WebSocket."))
		return nil
	}
	s.out.Add(int64(len(answer)))
	s.say(answer)
	return game
}

// connect holds the client until it has a game, which is then sent what was held. It returns nil and the reason if
// there is none by the end of ctx.
func (s *stream) connect(ctx context.Context, w wish) (net.Conn, protocol.Answer) {
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	stopWatching := s.watch(w, giveUp)
	game, answer := s.dial(ctx, s.connection, "tcp", w)
	stopWatching()
	if game == nil {
		return nil, answer
	}
	s.in.Add(int64(len(s.held)))
	if w.proxied() {
		s.held = append(handshake.ProxyHeader("tcp", s.client, addressOf(s.conn.LocalAddr())), s.held...)
	}
	_, _ = game.Write(s.held) // it fits a new socket's buffer, and a failure shows in the next read
	return game, answer
}

// watch goes on reading from a client that waits, to notice when it has gone.
func (s *stream) watch(w wish, gone func()) (stop func()) {
	_ = s.conn.SetDeadline(time.Time{})
	done, sent, began := make(chan struct{}), len(s.held), time.Now()
	go func() {
		defer close(done)
		held, err := readUntil(s.conn, s.held, func([]byte) error { return handshake.ErrShort })
		if w.world.Gateway.Protocol != providers.GatewayWebSocket {
			s.held = held
		} else if len(held) > sent { // a browser sends nothing before it is answered
			s.close()
		}
		if errors.Is(err, io.EOF) {
			time.AfterFunc(halfClosedHold-time.Since(began), gone)
		} else if !errors.Is(err, errTooLong) {
			gone()
		}
	}()
	return func() {
		_ = s.conn.SetReadDeadline(time.Unix(1, 0))
		<-done
		_ = s.conn.SetReadDeadline(time.Time{})
	}
}

func (s *stream) read(parse func([]byte) error) (err error) {
	s.held, err = readUntil(s.conn, s.held, parse)
	return err
}

// say writes the gateway's own words, which a client that does not read may miss.
func (s *stream) say(data []byte) {
	_ = s.conn.SetDeadline(time.Now().Add(s.handshakeWithin))
	_, _ = s.conn.Write(data)
}

var errTooLong = errors.New("too much was sent before an answer")

// readUntil adds to data for as long as parse finds it short.
func readUntil(from io.Reader, data []byte, parse func([]byte) error) ([]byte, error) {
	for {
		if err := parse(data); !errors.Is(err, handshake.ErrShort) {
			return data, err
		}
		if len(data) >= maxHeld {
			return data, errTooLong
		}
		data = slices.Grow(data, 256)
		n, err := from.Read(data[len(data):min(cap(data), maxHeld)])
		if data = data[:len(data)+n]; n == 0 && err != nil {
			return data, err
		}
	}
}
