package agent

import (
	"context"
	"fmt"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/worldtree/worldtree/internal/host/runner"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/providers/hosts/protocol"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// The states of a wire.HostBuild.
const (
	pulling = "pulling"
	ready   = "ready"
	failed  = "failed"
)

// stateOf reports whether a build can run, and starts pulling its archive if that is missing.
func (a *agent) stateOf(ctx context.Context, b providers.Build) wire.HostBuild {
	state := wire.HostBuild{State: ready, Progress: 1}
	if b.Archive != nil {
		state = a.cache.want(ctx, *b.Archive, time.Now())
	}
	if state.State == ready {
		if err := a.runner.FindProgram(b); err != nil {
			state = wire.HostBuild{State: failed, Failure: err.Error()}
		}
	}
	state.Name, state.Revision = b.Name, b.Revision
	return state
}

// reportBuilds adds each build's state to the report, and returns the builds that can run.
func (a *agent) reportBuilds(
	ctx context.Context, report *protocol.Report, builds []providers.Build, spares []int,
) (runnable []providers.Build) {
	report.Builds = []wire.HostBuild{}
	for i, b := range builds {
		state := a.stateOf(ctx, b)
		state.Spares = spares[i]
		report.Builds = append(report.Builds, state)
		switch state.State {
		case ready:
			runnable = append(runnable, b)
		case failed:
			report.Faults = append(report.Faults, fmt.Sprintf("build %s: %s", b.Name, state.Failure))
		}
	}
	return runnable
}

const (
	prepareEvery = 5 * time.Second
	// spareFaultLife outlasts the runner's longest pause between two spares that die.
	spareFaultLife = 90 * time.Second
)

// spares maintains the spare games in a goroutine of its own, since stopping one takes seconds and would block follow.
type spares struct {
	runner         *runner.Runner
	asked, changed wakeup
	builds         atomic.Pointer[[]providers.Build]
	fault          atomic.Pointer[spareFault]
}

type spareFault struct {
	text string
	at   time.Time
}

func (s *spares) want(builds []providers.Build) {
	if last := s.builds.Swap(&builds); !reflect.DeepEqual(last, &builds) {
		s.fault.Store(nil)
		s.asked.notify()
	}
}

func (s *spares) faults() []string {
	if f := s.fault.Load(); f != nil && time.Since(f.at) < spareFaultLife {
		return []string{f.text}
	}
	return nil
}

func (s *spares) keep(ctx context.Context) {
	ticker := time.NewTicker(prepareEvery)
	defer ticker.Stop()
	defer s.runner.Release()
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.asked:
		case <-ticker.C:
		}
		if builds := s.builds.Load(); builds != nil {
			if err := s.runner.Prepare(ctx, *builds); err != nil && ctx.Err() == nil {
				s.fault.Store(&spareFault{text: err.Error(), at: time.Now()})
			}
			s.changed.notify()
		}
	}
}
