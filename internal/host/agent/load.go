package agent

import (
	"math"
	"runtime"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// A host changes its mind after so many samples in a row, and recovers only below this share of its limits.
	samplesToFlip = 3
	recovery      = 0.9
)

// reading is the machine's counters at one moment.
type reading struct {
	busyTicks, ticks  uint64
	memory, available int64
}

// gauge turns readings into a load.
type gauge struct {
	maxCPU, maxMemory float64
	last              reading
	load              wire.HostLoad
	// against counts the samples in a row that contradict load.Overloaded.
	against int
}

func (g *gauge) sample() { g.take(readMachine()) }

func (g *gauge) take(r reading) {
	g.load.Cores, g.load.MemoryBytes = runtime.NumCPU(), r.memory
	if g.last.ticks > 0 && r.ticks > g.last.ticks {
		g.load.CPU = share(float64(r.busyTicks)-float64(g.last.busyTicks), float64(r.ticks-g.last.ticks))
	}
	if r.memory > 0 {
		g.load.Memory = share(float64(r.memory-r.available), float64(r.memory))
	}
	g.last = r

	if (g.over(g.load.CPU, g.maxCPU) || g.over(g.load.Memory, g.maxMemory)) == g.load.Overloaded {
		g.against = 0
	} else if g.against++; g.against >= samplesToFlip {
		g.load.Overloaded, g.against = !g.load.Overloaded, 0
	}
}

func (g *gauge) over(used, limit float64) bool {
	if g.load.Overloaded {
		return limit < 1 && used > limit*recovery
	}
	return limit < 1 && used > limit
}

func share(part, whole float64) float64 { return math.Round(min(max(part/whole, 0), 1)*1000) / 1000 }
