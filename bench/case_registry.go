package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	registrySettings = `providers: [{name: pool, kind: registry, region: here}]`
	// Servers keep alive as the Go SDK does with a callback: three times within their timeout.
	serverTimeout  = 60
	keepAliveEvery = serverTimeout * time.Second / 3
	poolWorkers    = 16
)

// registryAllocate times an allocation among 10,000 servers that are kept alive, against one among 100.
//
// Each pool has a manager of its own, and its servers are loopback addresses with no callback. Each server is kept
// alive every 20 s, which makes 500 calls a second in the large pool, and losing one fails the run. Meanwhile it
// times 801 allocations from each pool over 80 s (with -quick, 201 over 20 s), and registers each server again. They
// ask for two attributes, which only the tenth with the worst priority has. The managers share the machine,
// PostgreSQL and Redis, so the large pool's keep-alives slow the baseline too.
func registryAllocate(ctx context.Context, r *rig) ([]result, error) {
	small, err := r.pool(ctx, 100)
	if err != nil {
		return nil, err
	}
	large, err := r.pool(ctx, 10_000)
	if err != nil {
		return nil, err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	// A round lasts keepAliveEvery, and the samples are spread over all of them.
	rounds, count := r.rounds(4, 1), r.rounds(801, 201)
	began := time.Now()
	var keepAlives sync.WaitGroup
	for _, p := range []*pool{small, large} {
		keepAlives.Go(func() {
			if err := p.keepAlive(ctx, rounds); err != nil {
				fail(err)
			}
		})
	}
	gap := time.Duration(rounds) * keepAliveEvery / time.Duration(2*count)
	due := began
	paced := func(p *pool) probe {
		return func() (float64, error) {
			due = due.Add(gap)
			if err := clock.Sleep(ctx, time.Until(due)); err != nil {
				return 0, err
			}
			return p.allocate(ctx)
		}
	}
	measured, baseline, err := alternate(count, paced(large), paced(small))
	if err != nil {
		fail(err)
	}
	keepAlives.Wait()
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	fmt.Fprintf(os.Stderr, "%d keep-alives in %.1f s\n", large.kept.Load(), time.Since(began).Seconds())
	return []result{{
		name: "allocation among 10,000 registered servers", format: "%.2f ms",
		measured: measured, baseline: baseline, against: "among 100",
		target: "p50 <= 2 x baseline", met: measured.p50() <= 2*baseline.p50(),
	}}, nil
}

// pool is a manager and its registered servers, which are only loopback addresses: nothing dials them.
type pool struct {
	*manager
	size    int
	token   string
	service *client.Client
	kept    atomic.Int64
	// allocations is odd from an allocation until its server is back in the pool.
	allocations atomic.Int64
}

const firstServerPort = 30000

func serverAddress(n int) string { return fmt.Sprint("127.0.0.1:", firstServerPort+n) }

func (r *rig) pool(ctx context.Context, size int) (*pool, error) {
	m, err := r.serveNew(ctx, site{settings: registrySettings, worlds: worlds})
	if err != nil {
		return nil, err
	}
	token, registryErr := m.tokens.Mint(auth.Registry, "bench", time.Hour)
	service, serviceErr := m.tokens.Mint(auth.Service, "bench", time.Hour)
	if err := errors.Join(registryErr, serviceErr); err != nil {
		return nil, err
	}
	p := &pool{manager: m, size: size, token: token, service: m.admin.As(service)}
	return p, inParallel(size, func(n int) error { return p.register(ctx, n) })
}

// inParallel shares the numbers below count among the workers.
func inParallel(count int, do func(n int) error) error {
	var workers sync.WaitGroup
	errs := make([]error, poolWorkers)
	for w := range poolWorkers {
		workers.Go(func() {
			for n := w; n < count && errs[w] == nil; n += poolWorkers {
				errs[w] = do(n)
			}
		})
	}
	workers.Wait()
	return cmp.Or(errs...)
}

// register makes a tenth of the servers, those of the worst priority, the ones that are asked for.
func (p *pool) register(ctx context.Context, n int) error {
	_, err := p.post(ctx, "", map[string]any{
		"address": serverAddress(n), "priority": n % 10, "timeout": serverTimeout,
		"attributes": map[string]string{"game": "demo", "mode": fmt.Sprint(n % 10)},
	})
	return err
}

// keepAlive spreads each round evenly over keepAliveEvery, and fails if a server was lost.
func (p *pool) keepAlive(ctx context.Context, rounds int) error {
	began := time.Now()
	return inParallel(rounds*p.size, func(n int) error {
		due := began.Add(time.Duration(n) * keepAliveEvery / time.Duration(p.size))
		if err := clock.Sleep(ctx, time.Until(due)); err != nil {
			return err
		}
		for {
			before := p.allocations.Load()
			status, err := p.post(ctx, serverAddress(n%p.size)+"/keepalive", struct{}{})
			if status != http.StatusNotFound || before%2 == 0 && before == p.allocations.Load() {
				p.kept.Add(1)
				return err
			}
			// It may be the server that is allocated just now.
			if err := clock.Sleep(ctx, 10*time.Millisecond); err != nil {
				return err
			}
		}
	})
}

// allocate times one allocation, and then puts the server back.
func (p *pool) allocate(ctx context.Context) (float64, error) {
	p.allocations.Add(1)
	defer p.allocations.Add(1)
	began := time.Now()
	allocated, err := p.service.Allocate(ctx, wire.Allocate{
		Region: "here", Attributes: map[string]string{"game": "demo", "mode": "9"},
	})
	if err != nil {
		return 0, p.Explain(err)
	}
	took, n := time.Since(began), allocated.Ports["game"]-firstServerPort
	if n%10 != 9 {
		return 0, fmt.Errorf("%s was allocated, which does not match", allocated.Address)
	}
	return millis(took), p.register(ctx, n)
}

func (p *pool) post(ctx context.Context, path string, body any) (status int, err error) {
	text, err := json.Marshal(body)
	if err != nil {
		return 0, err
	}
	address := p.admin.URL() + "/registry/servers/" + path
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(text))
	if err != nil {
		return 0, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + p.token}, "Content-Type": {"application/json"}}
	response, err := p.admin.HTTP.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if text, err = io.ReadAll(response.Body); err == nil && response.StatusCode/100 != 2 {
		err = fmt.Errorf("%s: %s", request.URL.Path, text)
	}
	return response.StatusCode, err
}
