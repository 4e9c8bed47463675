package agonessdk

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"
)

// stopGrace is how long the calls under way get to be answered when the sidecar stops.
const stopGrace = 2 * time.Second

// Serve answers the game over gRPC and REST, and closes both listeners when it returns. It returns
// ErrShutdown once the game's Shutdown has been answered, another error if the game misses its
// health checks, and nil when ctx ends. Call it once.
func (s *Sidecar) Serve(ctx context.Context, grpcListener, httpListener net.Listener) error {
	serving, stop := context.WithCancel(ctx)
	defer stop()
	calls := service{s, serving}
	rpc := calls.grpcServer()
	rest := &http.Server{
		Handler:           calls.restHandler(),
		ReadHeaderTimeout: 30 * time.Second,
		BaseContext:       func(net.Listener) context.Context { return serving },
	}

	var running sync.WaitGroup
	failed := make(chan error, 3)
	running.Go(func() { failed <- fmt.Errorf("serve the Agones SDK over gRPC: %w", rpc.Serve(grpcListener)) })
	running.Go(func() { failed <- fmt.Errorf("serve the Agones SDK over REST: %w", rest.Serve(httpListener)) })
	running.Go(func() { failed <- s.checkHealth(serving) })

	var err error
	select {
	case <-ctx.Done():
	case <-s.shutdown:
		err = ErrShutdown
	case err = <-failed:
	}
	stop()

	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
	defer cancel()
	context.AfterFunc(grace, rpc.Stop)
	running.Go(rpc.GracefulStop)
	if rest.Shutdown(grace) != nil {
		rest.Close()
	}
	running.Wait()

	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopReserve()
	return err
}

// checkHealth returns an error when the game has been silent for too many periods in a row, and
// nil when ctx ends. It counts periods, not time, so that a laptop's sleep costs at most one.
func (s *Sidecar) checkHealth(ctx context.Context) error {
	if s.health.Disabled {
		<-ctx.Done()
		return nil
	}
	period := time.Duration(s.health.Period)
	wait := time.Duration(*s.health.InitialDelay) + period
	for missed := 0; missed < s.health.FailureThreshold; wait = period {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(wait):
		}
		missed++
		if s.pinged.Swap(false) {
			missed = 0
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.enter(stateUnhealthy)
	return fmt.Errorf("the game missed %d health checks in a row: "+
		"call the Agones SDK's Health at least every %s, or change the build's health",
		s.health.FailureThreshold, period)
}
