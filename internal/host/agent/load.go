package agent

import (
	"math"
	"runtime"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/mem"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// A host becomes overloaded, or recovers, after samplesToFlip samples in a row.
	// To recover it must be below recovery times its limits.
	samplesToFlip = 3
	recovery      = 0.9
)

// reading is the machine's counters at one moment.
type reading struct {
	// busy and total are processor time since boot, in seconds.
	busy, total       float64
	memory, available int64
}

// readMachine leaves at 0 what cannot be measured, which then counts as no load.
func readMachine() (r reading) {
	if times, err := cpu.Times(false); err == nil && len(times) > 0 {
		t := times[0] // Guest time is already counted in User and Nice.
		r.busy = t.User + t.Nice + t.System + t.Irq + t.Softirq + t.Steal
		r.total = r.busy + t.Idle + t.Iowait
	}
	if m, err := mem.VirtualMemory(); err == nil {
		r.memory, r.available = int64(m.Total), int64(m.Available)
	}
	return r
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
	if g.last.total > 0 && r.total > g.last.total {
		g.load.CPU = share(r.busy-g.last.busy, r.total-g.last.total)
	}
	if r.memory > 0 {
		g.load.Memory = share(float64(r.memory-r.available), float64(r.memory))
	}
	g.last = r

	if (g.over(g.load.CPU, g.maxCPU) || g.over(g.load.Memory, g.maxMemory)) == g.load.Overloaded {
		g.against = 0
		return
	}
	g.against++
	if g.against >= samplesToFlip {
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
