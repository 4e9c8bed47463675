package address

import (
	"maps"
	"slices"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/providers"
)

// Pool gives out the gateway's ports.
type Pool struct {
	site  *config.Gateway
	taken [1 << 16]bool
	// lowest is a port below which none is free.
	lowest int
}

// NewPool returns the ports of a site, less those that worlds have and those that they share.
func NewPool(site *config.Gateway, taken []int) *Pool {
	p := &Pool{site: site, lowest: site.Ports.Low}
	for _, port := range append(taken, site.MinecraftPort, site.WebSocketPort()) {
		p.taken[port] = true
	}
	return p
}

// Free makes ports free again.
func (p *Pool) Free(ports []int) {
	for _, port := range ports {
		p.taken[port] = port == p.site.MinecraftPort || port == p.site.WebSocketPort()
	}
	p.lowest = p.site.Ports.Low
}

// Place gives a world of the build a number for each port that needs one, with neighbours kept together.
// It keeps the numbers that the world holds wherever they still fit, and reports false if too few are free.
func (p *Pool) Place(b providers.Build, held map[string]int) (ports map[string]int, ok bool) {
	own := slices.Collect(maps.Values(held))
	ports = map[string]int{}
	fits := func(block providers.PortBlock, first int) bool {
		for port := first; port < first+len(block); port++ {
			free := port >= p.site.Ports.Low && port <= p.site.Ports.High && !p.taken[port]
			if !free && !slices.Contains(own, port) || hasValue(ports, port) {
				return false
			}
		}
		return true
	}
	put := func(block providers.PortBlock, first int) {
		for offset, names := range block {
			for _, name := range names {
				ports[name] = first + offset
			}
		}
	}

	var moved []providers.PortBlock
	for _, block := range p.blocks(b, held) {
		if first := heldFirst(block, held, b.Gateway.Port); first > 0 && fits(block, first) {
			put(block, first)
		} else {
			moved = append(moved, block)
		}
	}
	for p.lowest < p.site.Ports.High && p.taken[p.lowest] {
		p.lowest++
	}
	for _, block := range moved {
		first := p.lowest
		for ; !fits(block, first); first++ {
			if first > p.site.Ports.High {
				return nil, false
			}
		}
		put(block, first)
	}
	for _, port := range ports {
		p.taken[port] = true
	}
	return ports, true
}

// blocks lays out the ports that need numbers of their own, with the one that players dial in the first block.
func (p *Pool) blocks(b providers.Build, held map[string]int) []providers.PortBlock {
	ports, dialled := maps.Clone(b.Ports), b.Gateway.Port
	if b.Wrap != nil {
		delete(ports, b.Wrap.Console.RCON)
	}
	named := b.Gateway.Protocol == providers.QueryMinecraft && p.site.Domain != "" && held[dialled] == 0
	if named || b.Gateway.Protocol == providers.GatewayWebSocket {
		delete(ports, dialled)
	}
	blocks := providers.Build{Ports: ports}.PortBlocks()
	for n, block := range blocks {
		if slices.Contains(slices.Concat(block...), dialled) {
			blocks[0], blocks[n] = block, blocks[0]
		}
	}
	return blocks
}

// heldFirst is where a block must begin to keep a number that it holds, that of preferred if it can. It is 0 for none.
func heldFirst(block providers.PortBlock, held map[string]int, preferred string) (first int) {
	for offset, names := range block {
		for _, name := range names {
			if held[name] > 0 && (first == 0 || name == preferred) {
				first = held[name] - offset
			}
		}
	}
	return first
}

func hasValue(ports map[string]int, port int) bool {
	for _, given := range ports {
		if given == port {
			return true
		}
	}
	return false
}
