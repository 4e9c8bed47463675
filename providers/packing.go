package providers

import (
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
