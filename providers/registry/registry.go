// Package registry is the provider for game servers that somebody else starts. They register and keep alive,
// and each is handed out once. All of its state is in PostgreSQL, so any replica can answer.
package registry

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/netip"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/providers"
)

const (
	clearEvery = 2 * time.Second
	clearBatch = 200
)

// Options is a registry's entry in the configuration.
type Options struct {
	// Region is that of the servers that name none.
	Name, Region string
	// CallbackNetworks is where callbacks may go. If it is empty, no server may have one.
	CallbackNetworks []netip.Prefix
}

// Provider backs containers with registered servers.
type Provider struct {
	backend *backend.Backend
	options Options
	client  *http.Client
}

// New returns a registry. It does no I/O.
func New(b *backend.Backend, o Options) *Provider {
	return &Provider{backend: b, options: o, client: networks(o.CallbackNetworks).client()}
}

// Fits implements providers.Provider.
func (p *Provider) Fits(b providers.Build) bool { return b.Registry != nil }

// Stop forgets the claim. The process is somebody else's, and learns from its link that its instance is over.
func (p *Provider) Stop(ctx context.Context, providerID string, _ time.Duration) error {
	return p.backend.Store.RegistryRelease(ctx, p.options.Name, providerID)
}

// List implements providers.Provider.
func (p *Provider) List(ctx context.Context) ([]providers.Container, error) {
	claims, err := p.backend.Store.RegistryClaims(ctx, p.options.Name)
	if err != nil {
		return nil, err
	}
	listed := make([]providers.Container, len(claims))
	for i, claim := range claims {
		if listed[i], err = containerOf(claim); err != nil {
			return nil, err
		}
	}
	return listed, nil
}

func containerOf(claim db.RegistryClaim) (providers.Container, error) {
	address, err := netip.ParseAddrPort(claim.Address)
	c := providers.Container{
		ID: claim.ContainerID, ProviderID: claim.ProviderID, Host: address.Addr().String(),
		LinkWithin: time.Duration(claim.LinkWithin) * time.Second,
	}
	if claim.Replaced {
		c.Exit = "a new server registered at its address"
	}
	return c, errors.Join(err, json.Unmarshal(claim.Ports, &c.Ports))
}

// Watch implements providers.Watcher. It also clears expired servers away.
func (p *Provider) Watch(ctx context.Context, hint func(providers.Hint)) {
	b := p.backend
	defer b.Bus.Listen(bus.Registered, p.options.Name, func(bus.Hint) { hint(providers.Capacity) })()
	defer b.Bus.Listen(bus.Sweep, p.options.Name, func(bus.Hint) { hint(providers.Ended) })()
	hint(providers.Ended) // for what happened before it listened
	for pause := clearEvery; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		cleared, err := b.Store.RegistryClearExpired(ctx, b.Clock.Now(), clearBatch)
		b.Log.Report(err, "clear expired servers")
		pause = clearEvery
		if cleared == clearBatch {
			pause = 10 * time.Millisecond
		}
	}
}

// encode writes maps and structs of strings and numbers, which cannot fail.
func encode(value any) []byte {
	text, _ := json.Marshal(value)
	return text
}
