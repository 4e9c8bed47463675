package gateway

import (
	"context"
	"net"
	"time"

	"github.com/worldtree/worldtree/internal/gateway/protocol"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// joinHold is the longest that a client waits for a seat, unless its protocol has less time.
	joinHold = 2 * time.Minute
	// askHold is the longest that it waits for any other answer.
	askHold     = 5 * time.Second
	dialTimeout = 5 * time.Second
)

// wish is what a client wants of a world.
type wish struct {
	world *protocol.World
	// kind is that of a protocol.Request, and port the name of one of the world's.
	kind, port, instance string
}

// wishOf is a join if the client is known to be joining at the port that players dial. Anybody else is attached to a
// game that runs. It reports false if none does.
func wishOf(w *protocol.World, port string, joins bool) (wish, bool) {
	if joins && port == w.Gateway.Port {
		return wish{world: w, kind: protocol.Join, port: port}, true
	}
	return wish{world: w, kind: protocol.Attach, port: port}, w.State != wire.Sleeping
}

func (w wish) phase() phase {
	if w.kind == protocol.Join {
		return joining
	}
	return asking
}

func (w wish) proxied() bool { return w.world.Gateway.ProxyProtocol && w.port == w.world.Gateway.Port }

// ask puts a wish to the manager, and waits for the answer until ctx ends or the client has waited long enough.
func (g *gateway) ask(ctx context.Context, c *connection, network string, w wish) protocol.Answer {
	seat, ok := g.connections.aim(c, w.world.ID, w.phase())
	if !ok {
		return protocol.Answer{Code: wire.Unavailable, Detail: "too many players are connecting; try again shortly"}
	}
	ctx, cancel := context.WithTimeout(ctx, map[phase]time.Duration{joining: joinHold, asking: askHold}[w.phase()])
	defer cancel()
	return g.link.ask(ctx, protocol.Request{
		Number: c.number, Kind: w.kind, World: w.world.ID, Port: w.port, Network: network,
		Client: c.client.Addr(), Seat: seat, Instance: w.instance,
	})
}

// mayLook reports whether a client may be told of a world.
func (g *gateway) mayLook(c *connection, network string, w *protocol.World) bool {
	if !w.Restricted {
		return true
	}
	answer := g.ask(c.ctx, c, network, wish{world: w, kind: protocol.Look})
	return answer.Code == "" && answer.Waiting == ""
}

// dial returns the socket to a client's game, or nil and the reason.
func (g *gateway) dial(ctx context.Context, c *connection, network string, w wish) (net.Conn, protocol.Answer) {
	answer := g.ask(ctx, c, network, w)
	if answer.Target == "" {
		return nil, answer
	}
	game, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(c.ctx, network, answer.Target)
	if err != nil {
		// Any client can bring this about, so it is logged as seldom as an address may connect.
		if _, ok := g.queries.Take("unreachable games"); ok && c.ctx.Err() == nil {
			g.Log.Warn("a game is unreachable; its provider must give an address that gateways reach",
				"proxy", w.world.ID, "error", err)
		}
		return nil, protocol.Answer{Code: wire.Unavailable, Detail: "the game is unreachable; try again shortly"}
	}
	g.connections.relay(c)
	return game, answer
}

// explain puts an answer that has no target into words for a player. A stranger gets none.
func explain(w *protocol.World, a protocol.Answer) (message string, told bool) {
	switch {
	case a.Code == wire.Forbidden || a.Code == wire.Banned || a.Code == wire.PasswordRequired:
		return "", false
	case a.Code != "":
		return a.Detail, !w.Restricted || a.Code != wire.Unavailable
	case a.Waiting == string(wire.Unavailable): // the manager has not said who the client is
		return "The world cannot be reached just now. Try again in a minute.", !w.Restricted
	case a.Waiting == wire.ReasonFull:
		return "The world is full. Try again in a while.", true
	case a.Waiting == wire.ReasonStarting || a.Waiting == wire.ReasonStopping:
		return "The world is waking up. Come back in a minute.", true
	}
	return "The world cannot start just now. Try again in a while.", true
}
