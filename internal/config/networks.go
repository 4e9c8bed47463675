package config

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// Network is a range of addresses, written like 10.0.0.0/8, or one address.
type Network struct{ netip.Prefix }

// UnmarshalText reads a network.
func (n *Network) UnmarshalText(text []byte) error {
	if n.Prefix = parseNetwork(string(text)); !n.IsValid() || n.Addr().Is4In6() {
		return fmt.Errorf("%.60q is not a network; "+
			"write one such as 10.0.0.0/8 or 2001:db8::/32, or a single address", text)
	}
	return nil
}

// parseNetwork returns an invalid prefix, which overlaps nothing, for text that is neither a network nor an address.
func parseNetwork(text string) netip.Prefix {
	if strings.Contains(text, "/") {
		prefix, _ := netip.ParsePrefix(text)
		return prefix
	}
	addr, _ := netip.ParseAddr(text)
	return netip.PrefixFrom(addr, addr.BitLen())
}

// privateNetworks are where a balancer or a forwarded port can make all players seem to come from.
func privateNetworks() (list []Network) {
	for _, text := range []string{
		"127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "::1/128", "fc00::/7",
	} {
		list = append(list, Network{netip.MustParsePrefix(text)})
	}
	return list
}

// Exempts reports whether an address, or the /64 that stands for one, is in ExemptNetworks.
func (l *Limits) Exempts(address string) bool {
	caller := parseNetwork(address)
	return slices.ContainsFunc(l.ExemptNetworks, func(n Network) bool { return n.Overlaps(caller) })
}
