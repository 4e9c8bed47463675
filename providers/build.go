package providers

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// How a game receives its assignment.
const (
	SDKNone   = "none"
	SDKAgones = "agones"
)

// Build says how to run a game.
type Build struct {
	Name string `json:"name"`
	// Revision rises each time the build is changed. The manager sets it.
	Revision int `json:"-"`
	// Region is where a container must run, or empty for anywhere. The manager sets it for Start.
	Region string `json:"-"`

	Command               []string          `json:"command,omitempty"`
	Image                 string            `json:"image,omitempty"`
	Env                   map[string]string `json:"env,omitempty"`
	Ports                 map[string]Port   `json:"ports,omitempty"`
	SDK                   string            `json:"sdk,omitempty"`
	Warm                  int               `json:"warm,omitempty"`
	InstancesPerContainer int               `json:"instances_per_container,omitempty"`
	Version               string            `json:"version,omitempty"`
	// Dir is the game's working folder. A relative one starts where the command's paths do.
	Dir string `json:"dir,omitempty"`
	// Wrap has the wrapper run a game that was not written for worldtree.
	Wrap *Wrap `json:"wrap,omitempty"`
	// Gateway gives each of its worlds a lasting address, at which a client wakes it.
	Gateway *Gateway `json:"gateway,omitempty"`
	// RolloutDeadline is how long instances of the earlier revisions may go on. 0 means until they are empty.
	RolloutDeadline wire.Duration `json:"rollout_deadline,omitempty"`
	// Archive is the game's files, for hosts. Command is then relative to where they are unpacked.
	Archive *Archive `json:"archive,omitempty"`
	// Registry says which registered servers run it.
	Registry *Registry `json:"registry,omitempty"`
	// Health and Agones are for `sdk: agones`.
	Health *Health `json:"health,omitempty"`
	Agones *Fleet  `json:"agones,omitempty"`
	// URL is what players connect to, with {host}, {host.label} and {port.NAME} as placeholders.
	URL string `json:"url,omitempty"`
	// LaunchURL opens the game from a page. It also has {url}, {ticket} and {proxy} as placeholders.
	LaunchURL string `json:"launch_url,omitempty"`
	// Client names the client of the web pages that can play the game.
	Client string `json:"client,omitempty"`
}

// IsDemo reports whether the game speaks the demo's protocol.
func (b Build) IsDemo() bool {
	return b.Client == wire.ClientDemo || len(b.Command) >= 2 && b.Command[0] == "worldtree" && b.Command[1] == "demo"
}

// Unticketed reports whether players reach the game with no ticket.
func (b Build) Unticketed() bool { return b.Wrap != nil && !b.Wrap.API }

// Archive is a .tar.gz, .tar or .zip. Its checksum is its id.
type Archive struct {
	URL    string `json:"url"`
	SHA256 string `json:"sha256"`
}

// Registry picks registered servers.
type Registry struct {
	Attributes map[string]string `json:"attributes,omitempty"`
}

// Port is a port inside a container, written as "7777/udp". Providers assign the outer one.
type Port struct {
	Number int
	// Protocol is "udp", "tcp" or "tcpudp".
	Protocol string
}

// MarshalText implements encoding.TextMarshaler.
func (p Port) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%d/%s", p.Number, p.Protocol), nil
}

// UnmarshalText implements encoding.TextUnmarshaler. A bare number means UDP, as in Agones.
func (p *Port) UnmarshalText(text []byte) error {
	digits, protocol, found := strings.Cut(strings.ToLower(string(text)), "/")
	if !found {
		protocol = "udp"
	}
	number, err := strconv.Atoi(digits)
	if err != nil || number < 1 || number > 65535 || (protocol != "udp" && protocol != "tcp" && protocol != "tcpudp") {
		return fmt.Errorf("%.40q is not a port; "+
			"write a number from 1 to 65535 and /udp, /tcp or /tcpudp, such as 7777/udp", text)
	}
	*p = Port{Number: number, Protocol: protocol}
	return nil
}

// Connection says where players reach a game of this build.
func (b Build) Connection(host string, ports map[string]int) wire.Connection {
	inURL := host
	if strings.Contains(host, ":") && !strings.Contains(b.URL, "[{host}]") {
		inURL = "[" + host + "]"
	}
	label := hostLabel(host)
	url := strings.NewReplacer("{host}", inURL, "{host.label}", label).Replace(b.URL)
	c := wire.Connection{Host: host, Ports: ports, URL: ExpandPorts(url, ports), Unticketed: b.Unticketed()}
	launch := wire.FillURL(ExpandPorts(b.LaunchURL, ports), "{host.label}", label)
	c.LaunchURL = wire.FillURL(wire.FillURL(launch, "{host}", host), "{url}", c.URL)
	if b.IsDemo() {
		c.Client = wire.ClientDemo
	}
	return c
}

// hostLabel is a host as one DNS label, which is all that a wildcard certificate covers:
// an address in full with dashes, or the first label of a name.
func hostLabel(host string) string {
	if addr, err := netip.ParseAddr(host); err == nil {
		return strings.NewReplacer(".", "-", ":", "-").Replace(addr.Unmap().WithZone("").StringExpanded())
	}
	label, _, _ := strings.Cut(host, ".")
	return strings.ToLower(label)
}

// ExpandPorts replaces each {port.NAME} in text.
func ExpandPorts(text string, ports map[string]int) string {
	for name, port := range ports {
		text = strings.ReplaceAll(text, "{port."+name+"}", strconv.Itoa(port))
	}
	return text
}
