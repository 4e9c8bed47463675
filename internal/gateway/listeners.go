package gateway

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"

	"github.com/worldtree/worldtree/internal/gateway/protocol"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// endpoint is a port, over tcp or udp.
type endpoint struct {
	network string
	port    int
}

// purpose is what an endpoint is for: a world's port of some name, or the worlds of a protocol that share it.
type purpose struct{ world, name, shared string }

// listener is an endpoint that is wanted. Its fields are guarded by the gateway's mutex.
type listener struct {
	endpoint
	purpose
	// users counts the worlds that want it.
	users int
	// retire is nil until it is bound. It takes no more clients, and frees the port once no connection needs that.
	retire func()
}

// wants lists the endpoints of a world.
func (g *gateway) wants(w *protocol.World) map[endpoint]purpose {
	wanted := make(map[endpoint]purpose, len(w.Ports)+1)
	for _, p := range w.Ports {
		wanted[endpoint{p.Network, p.Number}] = purpose{world: w.ID, name: p.Name}
	}
	switch {
	case w.Port() != 0:
	case w.Gateway.Protocol == providers.QueryMinecraft:
		wanted[endpoint{"tcp", g.site.MinecraftPort}] = purpose{shared: w.Gateway.Protocol}
	case w.Gateway.Protocol == providers.GatewayWebSocket:
		wanted[endpoint{"tcp", cmp.Or(g.WebSocketPort, g.site.WebSocketPort)}] = purpose{shared: w.Gateway.Protocol}
	}
	return wanted
}

// update takes in what the manager says of the site and the worlds, and opens and closes ports to match.
func (g *gateway) update(site *protocol.Site, changed []protocol.World, removed []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if site != nil && *site != g.site {
		for id, w := range g.worlds { // their shared ports may have moved
			changed = append(changed, *w)
			g.put(id, nil)
		}
		g.site = *site
	}
	for _, id := range removed {
		g.put(id, nil)
	}
	for _, w := range changed {
		g.put(w.ID, &w)
	}
}

// put replaces a world, or removes it if w is nil. A port that it keeps stays open.
func (g *gateway) put(id string, w *protocol.World) {
	old := g.worlds[id]
	if old != nil && g.byCode[old.Code] == old {
		delete(g.byCode, old.Code)
	}
	delete(g.worlds, id)
	if w != nil {
		g.worlds[id], g.byCode[w.Code] = w, w
		for at, use := range g.wants(w) {
			g.use(at, use)
		}
	}
	if old != nil {
		for at := range g.wants(old) {
			g.stopUsing(g.listeners[at])
		}
	}
}

func (g *gateway) use(at endpoint, use purpose) {
	l := g.listeners[at]
	if l == nil {
		l = &listener{endpoint: at, purpose: use}
		g.listeners[at] = l
		g.bind(l)
		if err := g.unbound[l]; err != nil && len(g.unbound) == 1 {
			g.Log.Warn("a port cannot be opened, and is tried again every second", "error", err)
		}
		if use.shared == providers.GatewayWebSocket && g.site.TLS && g.certificate == nil {
			g.Log.Warn("browsers are sent to wss://, and this gateway has no certificate; " +
				"give it --tls-cert and --tls-key, unless a balancer in front ends TLS")
		}
	}
	l.purpose = use
	l.users++
}

func (g *gateway) stopUsing(l *listener) {
	if l.users--; l.users > 0 {
		return
	}
	delete(g.listeners, l.endpoint)
	delete(g.unbound, l)
	l.close()
}

func (l *listener) close() {
	if l.retire != nil {
		l.retire()
		l.retire = nil
	}
}

func (g *gateway) bind(l *listener) {
	if g.state != wire.Ready {
		return
	}
	var err error
	if address := net.JoinHostPort(g.Bind, strconv.Itoa(l.port)); l.network == "udp" {
		l.retire, err = g.listenUDP(l, address)
	} else {
		l.retire, err = g.listenTCP(l, address)
	}
	if delete(g.unbound, l); err != nil {
		g.unbound[l] = err
	}
}

// bindAgain tries some of the ports that were taken, as by the gateway that this one replaces.
func (g *gateway) bindAgain() {
	const mostFailures = 1000
	g.mu.Lock()
	defer g.mu.Unlock()
	failures := 0
	for _, l := range slices.Collect(maps.Keys(g.unbound)) {
		if g.bind(l); l.retire != nil {
			continue
		}
		if failures++; failures == mostFailures {
			return
		}
	}
}

func (g *gateway) retireAll() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.state = wire.Draining
	clear(g.unbound)
	for _, l := range g.listeners {
		l.close()
	}
}

// lookUp returns what a listener is for now, and its world unless it is shared.
func (g *gateway) lookUp(l *listener) (purpose, *protocol.World) {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return l.purpose, g.worlds[l.world]
}

// named returns the world of a protocol that has a code, or nil.
func (g *gateway) named(code, speaks string) *protocol.World {
	g.mu.RLock()
	defer g.mu.RUnlock()
	if w := g.byCode[code]; w != nil && w.Gateway.Protocol == speaks {
		return w
	}
	return nil
}

func (g *gateway) worldsBeside(listed map[string]bool) (others []string) {
	g.mu.RLock()
	defer g.mu.RUnlock()
	for id := range g.worlds {
		if !listed[id] {
			others = append(others, id)
		}
	}
	return others
}

func (g *gateway) describe() (state wire.State, listening int, fault string) {
	g.mu.RLock()
	defer g.mu.RUnlock()
	var lowest *listener
	for l := range g.unbound {
		if lowest == nil || l.port < lowest.port {
			lowest = l
		}
	}
	if lowest != nil {
		fault = fmt.Sprintf("%d of its ports cannot be opened, such as: %v", len(g.unbound), g.unbound[lowest])
	}
	if g.state == wire.Ready {
		listening = len(g.listeners) - len(g.unbound)
	}
	return g.state, listening, fault
}
