// Package hosts runs games on plain machines, each of which dials the manager with `worldtree host`.
// Hosts and their containers are rows, so any replica may start a container on a host whose socket another holds.
package hosts

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/batch"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/providers/hosts/protocol"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// heardWithin is how recently a host must have been heard to be given work.
const heardWithin = 3 * protocol.Period

// Mode is what an admin has made of a host.
type Mode = string

// The modes.
const (
	Active   Mode = "active"
	Cordoned Mode = "cordoned" // gets no new containers
	Draining Mode = "draining" // gets none, and its instances are replaced elsewhere
	Revoked  Mode = "revoked"  // its containers have ended, and it may not connect
)

// Options configure a Provider.
type Options struct {
	// Name is the provider's, and Region that of the hosts that name none.
	Name, Region string
	// Timeout is how long a host may be silent before its containers are given up.
	Timeout time.Duration
}

// Provider is one replica's view of a set of hosts.
type Provider struct {
	b        *backend.Backend
	o        Options
	requests batch.Queue[request]
}

var _ interface {
	providers.Provider
	providers.Watcher
	providers.Regional
	providers.LogReader
	providers.Gauge
} = (*Provider)(nil)

// New returns a provider. Its hosts come in through Pool.Accept.
func New(b *backend.Backend, o Options) *Provider {
	o.Timeout = cmp.Or(o.Timeout, config.DefaultHostTimeout.Std())
	p := &Provider{b: b, o: o}
	p.requests.Flush = p.placeAll
	return p
}

// Fits implements providers.Provider.
func (p *Provider) Fits(b providers.Build) bool { return len(b.Command) > 0 }

// List implements providers.Provider.
func (p *Provider) List(ctx context.Context) ([]providers.Container, error) {
	if err := p.abandon(ctx); err != nil {
		return nil, err
	}
	blueprint, err := p.b.Store.BlueprintGet(ctx)
	if err != nil {
		return nil, err
	}
	rows, err := p.b.Store.HostContainerList(ctx, p.o.Name)
	if err != nil {
		return nil, err
	}
	list := make([]providers.Container, len(rows))
	for i, row := range rows {
		_, planned := world.RuleFor(blueprint.Rules, row.Build, row.Host, row.Region)
		list[i] = containerOf(row.Host, row.ID, row.Address, row.Ports, row.Exit)
		list[i].Lost = row.Lost
		list[i].Strained, list[i].Leaving = row.Overloaded, !planned || row.Mode == Draining
	}
	return list, nil
}

// Watch implements providers.Watcher.
func (p *Provider) Watch(ctx context.Context, hint func(providers.Hint)) {
	hear := func(h bus.Hint) {
		hint(providers.Ended)
		if h.Kind != bus.HostReport || h.Message != nil {
			hint(providers.Capacity)
		}
	}
	for _, kind := range []bus.Kind{bus.HostReport, bus.Catalog, bus.Missed} {
		defer p.b.Bus.Listen(kind, bus.All, hear)()
	}
	<-ctx.Done()
}

// announce says that a host, and perhaps some of its containers, have changed.
// Only news of more room wakes the starts that wait for some, or a host's refusal would bring on the next.
func announce(b *backend.Backend, roomier bool, host string, containerIDs ...string) {
	h := bus.Hint{Kind: bus.HostReport, Keys: append(containerIDs, host)}
	if roomier {
		h.Message = json.RawMessage(`"roomier"`)
	}
	b.Bus.Publish(h)
}

// containerOf puts the host in the provider's id, so that a log is found after the row has gone.
func containerOf(host, id, address string, ports []byte, exit string) providers.Container {
	c := providers.Container{ID: id, ProviderID: host + "/" + id, Host: address, Exit: exit}
	_ = json.Unmarshal(ports, &c.Ports) // written by record
	return c
}

func locate(providerID string) (host, id string, ok bool) {
	at := strings.LastIndexByte(providerID, '/')
	host, id = providerID[:max(at, 0)], providerID[at+1:]
	return host, id, world.IsID(id) && checkName(host) == nil
}

func checkName(name string) error { return world.CheckRequired("the host's name", name, world.MaxName) }

func heard(h db.Host, now time.Time) bool { return h.Connected && now.Sub(h.SeenAt) < heardWithin }

func reportOf(stored []byte) protocol.Report {
	r := protocol.Report{Builds: []wire.HostBuild{}, Faults: []string{}}
	_ = json.Unmarshal(stored, &r) // written by record
	return r
}
