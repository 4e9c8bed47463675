package providers

import "github.com/worldtree/worldtree/sdk/go/wire"

// The protocols of a Gateway, beside QueryProtocols.
const (
	GatewayRaw       = "raw"
	GatewayWebSocket = "websocket"
)

// GatewayProtocols lists them. The first is the default.
var GatewayProtocols = []string{GatewayRaw, QueryMinecraft, QueryA2S, QueryRakNet, GatewayWebSocket}

// Gateway says how the gateway serves a build's worlds. Providers can ignore it.
type Gateway struct {
	// Protocol is what the gateway understands of the game: how a client joins, and how it asks for the status.
	Protocol string `json:"protocol"`
	// Port names the port that players dial. The default is the build's only one, or the one called game.
	Port string `json:"port"`
	// WakeOn is the first bytes of a client that joins, in hexadecimal, with ?? for any byte. For raw and a2s.
	WakeOn string `json:"wake_on,omitempty"`
	// ProxyProtocol begins each connection to that port with a PROXY header, version 2, which has the player's address.
	ProxyProtocol bool `json:"proxy_protocol,omitempty"`
	// UDPTimeout is how long a client may send nothing over UDP before its connection has ended.
	UDPTimeout wire.Duration `json:"udp_timeout"`
	// SteamAppID is the game's, for the answers to a2s queries.
	SteamAppID int `json:"steam_app_id,omitempty"`
	// RakNetVersion is the number of the game's network protocol, for the answers to raknet pings.
	RakNetVersion int `json:"raknet_version,omitempty"`
}

// Unguarded reports whether players reach the game with no ticket and no gateway, so that nobody can be kept out.
func (b Build) Unguarded() bool { return b.Unticketed() && b.Gateway == nil }

// CountsConnections reports whether the gateway's connections stand for the game's players, for want of another count.
func (b Build) CountsConnections() bool {
	return b.Gateway != nil && b.Unticketed() && b.Wrap.Players == PlayerCount{}
}

// DialsInstance reports whether players name their instance to the gateway, as the URL of their seat does,
// and are admitted by their tickets.
func (b Build) DialsInstance() bool {
	return b.Gateway != nil && b.Gateway.Protocol == GatewayWebSocket && !b.Unticketed()
}
