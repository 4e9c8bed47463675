package config

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Gateway says where players find the gateways, which give worlds lasting addresses.
type Gateway struct {
	// Host is the name or address that players dial. It must lead to a gateway.
	Host string `json:"host"`
	// Ports are given to worlds, for good. Default 20000-29999.
	Ports PortRange `json:"ports,omitzero"`
	// Domain names Minecraft worlds as CODE.DOMAIN, so *.DOMAIN must lead to a gateway. The default is host, unless
	// that is an IP address. With no domain, each has a port of its own.
	Domain string `json:"domain,omitempty"`
	// MinecraftPort is the port that those worlds share. Default 25565.
	MinecraftPort int `json:"minecraft_port,omitempty"`
	// WebSocketURL is where browsers reach the games whose protocol is websocket. The default is wss://HOST.
	WebSocketURL string `json:"websocket_url,omitempty"`
}

// DefaultGatewayPorts stands in for a Gateway's Ports.
var DefaultGatewayPorts = PortRange{Low: 20000, High: 29999}

// DefaultMinecraftPort is the one that Minecraft dials when an address has none.
const DefaultMinecraftPort = 25565

// WebSocketPort is the port of WebSocketURL.
func (g *Gateway) WebSocketPort() int {
	u, err := url.Parse(g.WebSocketURL)
	if err != nil {
		return 0
	}
	port, _ := strconv.Atoi(cmp.Or(u.Port(), map[string]string{"ws": "80", "wss": "443"}[u.Scheme]))
	return port
}

func (g *Gateway) complete(r *report) {
	g.Host = strings.Trim(g.Host, "[]")
	addr, notIP := netip.ParseAddr(g.Host)
	switch {
	case g.Host == "":
		r.add("gateway.host", "is missing; give the name or address that players dial, such as play.example.com")
	case notIP == nil && addr.IsUnspecified():
		r.add("gateway.host", "is what players dial, so it cannot be %s; give the gateways' name or address", g.Host)
	case notIP != nil && !hostName.MatchString(g.Host):
		r.add("gateway.host", "is not a host; write a name or an address with no scheme or port")
	case notIP != nil:
		g.Domain = cmp.Or(g.Domain, g.Host)
	}
	g.Domain = strings.ToLower(strings.Trim(strings.TrimPrefix(g.Domain, "*"), "."))
	if _, notIP := netip.ParseAddr(g.Domain); g.Domain != "" && (notIP == nil || !hostName.MatchString(g.Domain)) {
		r.add("gateway.domain", "is not a domain; write a name with no scheme or port, such as play.example.com")
	}
	g.Ports = cmp.Or(g.Ports, DefaultGatewayPorts)
	if !r.given("gateway.minecraft_port") {
		g.MinecraftPort = DefaultMinecraftPort
	}
	r.between("gateway.minecraft_port", g.MinecraftPort, 1, 65535)
	if !r.faulty["gateway.host"] {
		g.completeWebSocketURL(r)
	}
}

func (g *Gateway) completeWebSocketURL(r *report) {
	const path = "gateway.websocket_url"
	usual := "wss://" + strings.TrimSuffix(net.JoinHostPort(g.Host, ""), ":")
	g.WebSocketURL = strings.ToLower(strings.TrimRight(cmp.Or(g.WebSocketURL, usual), "/"))
	u, err := url.Parse(g.WebSocketURL)
	switch port := g.WebSocketPort(); {
	case err != nil || u.Scheme != "ws" && u.Scheme != "wss" || u.Hostname() == "" || port < 1 || port > 65535 ||
		g.WebSocketURL != u.Scheme+"://"+u.Host:
		r.add(path, "is not where a WebSocket opens; write a scheme and a host with no path, such as %s", usual)
	case port == g.MinecraftPort:
		r.add(path, "has the port %d, which is also minecraft_port; give each its own", port)
	}
}

const (
	defaultUDPTimeout = 30 * time.Second
	maxWakeOn         = 64
)

var wakePattern = regexp.MustCompile(`^([0-9a-f]{2}|\?\?)+$`)

// completeBuildGateway checks a build's gateway and fills in its defaults, on which the gateway relies.
func completeBuildGateway(r *report, path string, b *providers.Build) {
	g := b.Gateway
	if g == nil {
		return
	}
	g.Protocol = r.oneOf(path+".protocol", cmp.Or(g.Protocol, providers.GatewayRaw), providers.GatewayProtocols...)
	transport := map[string]string{
		providers.QueryMinecraft: "tcp", providers.GatewayWebSocket: "tcp", providers.QueryRakNet: "udp",
	}[g.Protocol]
	g.Port = cmp.Or(g.Port, mainPort(b.Ports))
	checkPortName(r, path+".port", g.Port, b, g.Protocol, transport)
	if b.Wrap != nil && g.Port != "" && g.Port == b.Wrap.Console.RCON {
		r.add(path+".port", "is the game's RCON port, which is never opened to players; name the one that they dial")
	}
	completeWakeOn(r, path+".wake_on", g)
	if !r.given(path + ".udp_timeout") {
		g.UDPTimeout = wire.Duration(defaultUDPTimeout)
	} else if g.UDPTimeout.Std() < time.Second || g.UDPTimeout.Std() > time.Hour {
		r.add(path+".udp_timeout", "must be from 1s to 1h")
	}
	r.between(path+".steam_app_id", g.SteamAppID, 0, 1<<24-1)
	r.between(path+".raknet_version", g.RakNetVersion, 0, 1_000_000)
	for key, only := range map[string]string{"steam_app_id": providers.QueryA2S, "raknet_version": providers.QueryRakNet} {
		if r.given(child(path, key)) && g.Protocol != only {
			r.add(child(path, key), "is only for protocol: %s; remove it", only)
		}
	}
}

func completeWakeOn(r *report, path string, g *providers.Gateway) {
	g.WakeOn = strings.TrimPrefix(strings.ToLower(strings.Join(strings.Fields(g.WakeOn), "")), "0x")
	switch needed := g.Protocol == providers.GatewayRaw || g.Protocol == providers.QueryA2S; {
	case !r.given(path):
		if needed {
			r.warn(path, "is missing, so any bytes wake the world, also a scanner's; "+
				"give the first bytes of a client that joins, in hexadecimal")
		}
	case !needed:
		r.add(path, "is not for %s, whose joins the gateway knows; remove it", g.Protocol)
	case !wakePattern.MatchString(g.WakeOn) || len(g.WakeOn) > 2*maxWakeOn:
		r.add(path, `is not 1 to %d bytes in hexadecimal; write two digits or ?? for each, such as "4f457403"`,
			maxWakeOn)
	}
}
