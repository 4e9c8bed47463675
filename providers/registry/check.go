package registry

import (
	"cmp"
	"math"
	"net/netip"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	defaultTimeout = 60
	maxTimeout     = 3600
	maxPorts       = 256
)

// parseAddress gives an address its one spelling.
func parseAddress(text string) (netip.AddrPort, error) {
	parsed, err := netip.ParseAddrPort(text)
	ip := parsed.Addr().Unmap()
	if err != nil || parsed.Port() == 0 || ip.IsUnspecified() || ip.Zone() != "" {
		return parsed, world.Invalid("address", "must be the ip:port at which players reach the server, "+
			"such as 203.0.113.7:7777 or [2001:db8::7]:7777")
	}
	return netip.AddrPortFrom(ip, parsed.Port()), nil
}

func checkRegistration(r wire.Registration) error {
	if r.Priority == nil || *r.Priority < 0 || *r.Priority > math.MaxInt32 {
		return world.Invalid("priority", "must be given, as a whole number from 0 to %d; 0 is allocated first",
			math.MaxInt32)
	}
	return cmp.Or(checkTimeout(r.Timeout), checkFilter(r.Region, r.Attributes), checkPorts(r.Ports))
}

func checkTimeout(seconds *int) error {
	if seconds != nil && (*seconds < 1 || *seconds > maxTimeout) {
		return world.Invalid("timeout", "must be from 1 to %d seconds", maxTimeout)
	}
	return nil
}

func checkFilter(region string, attributes map[string]string) error {
	return cmp.Or(world.CheckAttributes(attributes), world.CheckText("region", region, world.MaxName))
}

func checkPorts(ports map[string]int) error {
	if len(ports) > maxPorts {
		return world.Invalid("ports", "has %d entries; the limit is %d", len(ports), maxPorts)
	}
	for name, port := range ports {
		if err := world.CheckRequired("a port's name", name, world.MaxName); err != nil {
			return err
		}
		if port < 1 || port > math.MaxUint16 {
			return world.Invalid("ports", "has %d for %q; a port is from 1 to 65535", port, name)
		}
	}
	return nil
}
