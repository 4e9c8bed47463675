package doctor

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// firstEphemeral is where Linux begins to take the ports of outgoing connections.
const firstEphemeral = 32768

// gateways is what the database has of them.
type gateways struct {
	runs []db.GatewayListRow
	// ports counts those that worlds have.
	ports int
	hosts []db.HostAddressesRow
}

func readGateways(ctx context.Context, q *db.Queries) (g gateways, err error) {
	if g.runs, err = q.GatewayList(ctx); err != nil {
		return g, err
	}
	if g.hosts, err = q.HostAddresses(ctx); err != nil {
		return g, err
	}
	g.ports, err = q.GatewayPortsInUse(ctx)
	return g, err
}

func (f *findings) gateway(ctx context.Context, c config.Config, found stored) {
	behind := slices.DeleteFunc(slices.Clone(found.builds), func(b providers.Build) bool { return b.Gateway == nil })
	if c.Gateway == nil {
		if len(behind) > 0 && len(c.Providers) > 0 {
			f.fault("gateway", fmt.Sprintf("the build %s has one, and the configuration has none", behind[0].Name),
				"add gateway: {host: NAME} to worldtree.yaml")
		}
		return
	}
	f.gatewayPorts(c, found.gateways.ports)
	f.gatewayNames(ctx, c.Gateway, behind)
	f.gatewayRuns(found.gateways.runs, len(behind) > 0)
	// A game that takes tickets keeps strangers out by itself.
	if slices.ContainsFunc(behind, providers.Build.Unticketed) {
		for _, p := range c.Providers {
			f.bypass(p, found.gateways.hosts)
		}
	}
}

func (f *findings) gatewayPorts(c config.Config, used int) {
	const subject = "gateway.ports"
	ports := c.Gateway.Ports
	if size := ports.High - ports.Low + 1; used*10 >= size*9 {
		f.warn(subject, fmt.Sprintf("worlds have %d of these %d, and with none left no world can be created", used, size),
			"widen the range, and open the firewall to match")
	} else {
		f.ok(subject, "worlds have %d of these %d", used, size)
	}
	if ports.High >= firstEphemeral {
		f.warn(subject, "reaches into the ports that Linux gives to outgoing connections, which may take a world's",
			fmt.Sprintf("end it below %d, or list it in net.ipv4.ip_local_reserved_ports on each gateway", firstEphemeral))
	}
	for _, p := range c.Providers {
		if p.Kind == config.KindProcess && p.Ports.Low <= ports.High && ports.Low <= p.Ports.High {
			f.warn(subject, "overlaps the ports of the provider "+p.Name+", so no gateway can run on its machine",
				"give each a range of its own")
		}
	}
}

func (f *findings) gatewayNames(ctx context.Context, g *config.Gateway, behind []providers.Build) {
	resolves := func(subject, name, remedy string) {
		if addresses, err := net.DefaultResolver.LookupHost(ctx, name); err != nil {
			f.warn(subject, name+" does not resolve from here", remedy)
		} else {
			f.ok(subject, "%s is %s", name, addresses[0])
		}
	}
	resolves("gateway.host", g.Host, "give it a DNS record for each gateway")
	minecraft := func(b providers.Build) bool { return b.Gateway.Protocol == providers.QueryMinecraft }
	if g.Domain != "" && slices.ContainsFunc(behind, minecraft) {
		resolves("gateway.domain", "any-world."+g.Domain, "point *."+g.Domain+" at the gateways")
	}
}

func (f *findings) gatewayRuns(runs []db.GatewayListRow, needed bool) {
	ready := false
	for _, run := range runs {
		g, subject := run.Gateway, "gateway "+run.Gateway.Name
		ready = ready || g.State == wire.Ready
		switch {
		case g.State == wire.Failed:
			f.warn(subject, "has gone silent", "start it again, or see that it reaches the manager")
		case g.Fault != "":
			f.fault(subject, g.Fault, "free those ports on its machine, or raise its limit of open files")
		default:
			f.ok(subject, "is %s, with %d ports and %d connections", g.State, g.Listening, run.Connections)
		}
	}
	if needed && !ready {
		f.warn("gateway", "none is linked, so nobody can reach the worlds that are behind one",
			"run `worldtree gateway` with a token from `worldtree token --role gateway --sub NAME`")
	}
}

// bypass warns where players may reach a game without passing the gateway, and so without its passwords and bans.
func (f *findings) bypass(p config.Provider, hosts []db.HostAddressesRow) {
	subject := "provider " + p.Name
	warn := func(detail, remedy string) {
		f.warn(subject, detail+", so players could go round the gateway, and its passwords and bans",
			remedy+"a firewall that lets only gateways reach the games' ports")
	}
	switch p.Kind {
	case config.KindProcess:
		// With no bind, games listen on every address unless host is loopback.
		host, _ := netip.ParseAddr(p.Host)
		if local := p.Host == "localhost" || host.IsLoopback(); !private(p.Bind) && (p.Bind != "" || !local) {
			warn("its games listen on "+cmp.Or(p.Bind, "every address"), "give it a private host and bind, or ")
		}
	case config.KindHosts:
		for _, h := range hosts {
			if h.Provider == p.Name && !private(h.Address) {
				warn(fmt.Sprintf("the host %s has the address %s, which may be public", h.Name, h.Address),
					"give it a private --address and --bind, or ")
			}
		}
	case config.KindAgones:
		warn("its games listen on their nodes' ports, which may be public", "use private nodes, or ")
	default:
		warn("where its games listen is not known here", "have them listen on a private address, or use ")
	}
}

func private(address string) bool {
	addr, _ := netip.ParseAddr(address)
	return addr.IsLoopback() || addr.IsPrivate()
}
