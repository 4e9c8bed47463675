package api

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// trusted is the networks whose X-Forwarded-For is believed. No other forwarding header is ever read.
type trusted []netip.Prefix

// trust takes networks that config has checked.
func trust(networks []string) (t trusted) {
	for _, text := range networks {
		network, _ := netip.ParsePrefix(text) // a broken one contains nothing
		if addr := network.Addr(); addr.Is4In6() {
			network = netip.PrefixFrom(addr.Unmap(), network.Bits()-96)
		}
		t = append(t, network)
	}
	return t
}

func (t trusted) has(addr netip.Addr) bool {
	return slices.ContainsFunc(t, func(network netip.Prefix) bool { return network.Contains(addr) })
}

// addressOf follows the hops back from the peer for as long as each is trusted, since the caller wrote whatever lies
// further left. If a hop cannot be read, the address is that of the proxy that reported it.
func (t trusted) addressOf(r *http.Request) netip.Addr {
	addr := parseHop(r.RemoteAddr)
	for _, line := range slices.Backward(r.Header["X-Forwarded-For"]) {
		for line != "" {
			if !t.has(addr) {
				return addr
			}
			comma := strings.LastIndexByte(line, ',')
			hop := parseHop(strings.TrimSpace(line[comma+1:]))
			if !hop.IsValid() {
				return addr
			}
			addr, line = hop, line[:max(comma, 0)]
		}
	}
	return addr
}

// parseHop reads an address with or without a port, which some balancers add.
func parseHop(text string) netip.Addr {
	if inside, ok := strings.CutPrefix(text, "["); ok {
		text, _, _ = strings.Cut(inside, "]")
	} else if strings.Count(text, ":") == 1 {
		text, _, _ = strings.Cut(text, ":")
	}
	addr, _ := netip.ParseAddr(text) // the zero address says that it failed
	return addr.Unmap().WithZone("")
}
