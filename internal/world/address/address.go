// Package address decides where players reach a world that is behind the gateway.
package address

import (
	"net"
	"strconv"
	"strings"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Address is a world's place at the gateways.
type Address struct {
	Code, Protocol string
	// Port is the one that players dial, or 0 if the world shares a port and is told apart by its code.
	Port int
}

// Format is the address as a player types it.
func (a Address) Format(site *config.Gateway) string {
	if a.Protocol == providers.GatewayWebSocket {
		return site.WebSocketURL + "/" + strings.ToLower(a.Code)
	}
	host, port := a.hostPort(site)
	return net.JoinHostPort(host, strconv.Itoa(port))
}

func (a Address) hostPort(site *config.Gateway) (string, int) {
	switch {
	case a.Port != 0:
		return site.Host, a.Port
	case a.Protocol == providers.GatewayWebSocket:
		return site.Host, site.WebSocketPort()
	}
	return strings.ToLower(a.Code) + "." + site.Domain, site.MinecraftPort
}

// Connection is what a seat in an instance of b says of where to connect. ports are the world's own, and are changed.
func (a Address) Connection(
	site *config.Gateway, b providers.Build, ports map[string]int, instanceID string,
) wire.Connection {
	host, port := a.hostPort(site)
	ports[b.Gateway.Port] = port
	if a.Protocol == providers.GatewayWebSocket {
		prefix := a.Format(site)
		if b.DialsInstance() {
			prefix += "/" + instanceID
		}
		b.URL = prefix + pathOf(b.URL)
	}
	return b.Connection(host, ports)
}

// pathOf is what follows the host in a build's url.
func pathOf(url string) string {
	if _, rest, found := strings.Cut(url, "://"); found {
		url = rest
	}
	if at := strings.IndexAny(url, "/?"); at >= 0 {
		return url[at:]
	}
	return ""
}
