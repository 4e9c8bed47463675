package providers

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
)

// SlotPort names a port of the instance in a container's slot, counting from 0: "game", "game-2", "game-3".
func SlotPort(name string, slot int) string {
	if slot == 0 {
		return name
	}
	return name + "-" + strconv.Itoa(slot+1)
}

// Packed returns the build as providers are given it: with a set of ports for each instance
// that a container can hold. A further port has the next number that is free.
func (b Build) Packed() Build {
	if b.InstancesPerContainer <= 1 {
		return b
	}
	own, taken := b.Ports, map[int]bool{}
	for _, port := range own {
		taken[port.Number] = true
	}
	b.Ports = maps.Clone(own)
	for _, name := range slices.Sorted(maps.Keys(own)) {
		port := own[name]
		for slot := 1; slot < b.InstancesPerContainer; slot++ {
			for taken[port.Number] {
				port.Number = max((port.Number+1)%65536, 1)
			}
			b.Ports[SlotPort(name, slot)], taken[port.Number] = port, true
		}
	}
	return b
}

// SlotPorts picks a slot's ports out of a container's, under the build's own names.
func (b Build) SlotPorts(container map[string]int, slot int) map[string]int {
	if b.InstancesPerContainer <= 1 {
		return maps.Clone(container)
	}
	ports := map[string]int{}
	for name := range b.Ports {
		if port, ok := container[SlotPort(name, slot)]; ok {
			ports[name] = port
		}
	}
	return ports
}

// PortBlock is ports that need consecutive numbers. For each number it has the names that share it.
type PortBlock [][]string

// PortBlocks lays out a container's ports as the build declares them, the longest block first: neighbours
// stay neighbours, and one number for TCP and UDP stays one. Each slot of a packed build has the layout of the first.
func (b Build) PortBlocks() (all []PortBlock) {
	own := maps.Clone(b.Ports)
	for _, name := range slices.Sorted(maps.Keys(b.Ports)) { // a name sorts before those of its slots
		if _, isOwn := own[name]; isOwn {
			for slot := 1; slot < b.InstancesPerContainer; slot++ {
				delete(own, SlotPort(name, slot))
			}
		}
	}
	for _, block := range blocksOf(own) {
		for slot := range max(b.InstancesPerContainer, 1) {
			if _, packed := b.Ports[SlotPort(block[0][0], slot)]; packed {
				all = append(all, block.inSlot(slot))
			}
		}
	}
	slices.SortStableFunc(all, func(x, y PortBlock) int { return cmp.Compare(len(y), len(x)) })
	return all
}

// PortCount is how many numbers PortBlocks take.
func (b Build) PortCount() (count int) {
	for _, block := range b.PortBlocks() {
		count += len(block)
	}
	return count
}

func blocksOf(ports map[string]Port) (blocks []PortBlock) {
	names := slices.SortedFunc(maps.Keys(ports), func(x, y string) int {
		return cmp.Or(cmp.Compare(ports[x].Number, ports[y].Number), cmp.Compare(x, y))
	})
	var apart []PortBlock
	var previous Port
	for _, name := range names {
		port, at := ports[name], len(blocks)-1
		switch {
		case at < 0 || port.Number > previous.Number+1:
			blocks = append(blocks, PortBlock{{name}})
		case port.Number > previous.Number:
			blocks[at] = append(blocks[at], []string{name})
		case port.Protocol != previous.Protocol && port.Protocol != "tcpudp" && previous.Protocol != "tcpudp":
			sharers := &blocks[at][len(blocks[at])-1]
			*sharers, port.Protocol = append(*sharers, name), "tcpudp"
		default: // Two ports of one protocol cannot share a number.
			apart = append(apart, PortBlock{{name}})
			continue
		}
		previous = port
	}
	return append(blocks, apart...)
}

func (block PortBlock) inSlot(slot int) PortBlock {
	renamed := make(PortBlock, len(block))
	for i, names := range block {
		for _, name := range names {
			renamed[i] = append(renamed[i], SlotPort(name, slot))
		}
	}
	return renamed
}
