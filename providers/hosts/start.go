package hosts

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/providers"
)

const (
	// poll makes up for lost hints.
	poll = 500 * time.Millisecond
	// stopWait is the longest that Stop waits for a host. The order stays withdrawn either way.
	stopWait = 5 * time.Second
)

// errNotTaken says that a host started nothing, for a reason of its own, so another may be given the same id.
var errNotTaken = errors.New("did not take it")

// Start implements providers.Provider.
func (p *Provider) Start(
	ctx context.Context, id string, b providers.Build, a providers.Assignment,
) (providers.Container, error) {
	var notTaken error
	for {
		host, err := p.order(ctx, id, b, a)
		if notTaken != nil && (errors.Is(err, providers.ErrNoCapacity) || errors.Is(err, providers.ErrRefused)) {
			// A host tries an id once, so the one that waits for room must be new.
			return providers.Container{}, fmt.Errorf("%w: %w", providers.ErrPassedOver, notTaken)
		} else if err != nil {
			return providers.Container{}, err
		}
		switch c, err := p.started(ctx, host, id); {
		case err == nil:
			return c, nil
		case errors.Is(err, errNotTaken):
			notTaken = err
		default:
			// One that runs after all is listed, and another replica may have adopted it and sent it players.
			_, failure := p.withdraw(context.WithoutCancel(ctx), host, id, true)
			tags := providers.TagsOf(ctx)
			p.b.Log.Report(failure, "withdraw an order",
				"host", host, "proxy", tags.Proxy, "collection", tags.Collection, "container", id)
			return providers.Container{}, err
		}
	}
}

// started waits for the host's answer to an order.
func (p *Provider) started(ctx context.Context, host, id string) (providers.Container, error) {
	row, err := p.await(ctx, host, id, func(k db.HostContainer) bool { return k.Start == nil })
	k := row.HostContainer
	c := containerOf(host, id, k.Address, k.Ports, k.Exit)
	switch {
	case postgres.Missing(err), err == nil && k.Stopped:
		return c, fmt.Errorf("it was stopped while host %s was starting it", host)
	case err != nil:
		return c, fmt.Errorf("host %s did not answer: %w", host, err)
	case k.Start != nil:
		return c, fmt.Errorf("%w: host %s went away before it answered", providers.ErrPassedOver, host)
	case k.NoRoom:
		return c, fmt.Errorf("host %s %w: %s", host, errNotTaken, k.Exit)
	case k.Lost:
		return c, fmt.Errorf("%w: %s", providers.ErrPassedOver, k.Exit)
	case k.Exit != "" && len(c.Ports) == 0:
		return c, fmt.Errorf("%w: host %s: %s", providers.ErrBadBuild, host, k.Exit)
	}
	return c, nil // a game that has ended already is listed with its Exit, and keeps its log
}

// await returns a container's row once it is done, has gone, or its host is no longer heard.
func (p *Provider) await(
	ctx context.Context, host, id string, done func(db.HostContainer) bool,
) (db.HostContainerGetRow, error) {
	wake := make(chan struct{}, 1)
	defer p.b.Bus.Wake(bus.HostReport, id, wake)()
	for {
		row, err := p.b.Store.HostContainerGet(ctx, host, id)
		if postgres.Missing(err) || err == nil && (done(row.HostContainer) || !heard(row.Host, p.b.Clock.Now())) {
			return row, err
		}
		select {
		case <-ctx.Done():
			return row, ctx.Err()
		case <-wake:
		case <-time.After(poll):
		}
	}
}

// Stop implements providers.Provider. The host gives the game a grace of its own.
func (p *Provider) Stop(ctx context.Context, providerID string, _ time.Duration) error {
	host, id, ok := locate(providerID)
	if !ok {
		return nil
	}
	if found, err := p.withdraw(ctx, host, id, false); !found {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, stopWait)
	defer cancel()
	_, _ = p.await(ctx, host, id, func(k db.HostContainer) bool { return k.Exit != "" }) // a slow host stops it later
	return nil
}

func (p *Provider) withdraw(ctx context.Context, host, id string, unlessRunning bool) (found bool, err error) {
	n, err := p.b.Store.HostContainerStop(ctx, db.HostContainerStopParams{
		Host: host, ID: id, Provider: p.o.Name, UnlessRunning: unlessRunning,
	})
	if n > 0 {
		p.b.Bus.Notify(bus.Host, host)
	}
	return n > 0, err
}
