package manager

import (
	"context"
	"fmt"
	"log/slog"
	"net/netip"
	"time"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/internal/manager/reconcile"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/providers/agones"
	"github.com/worldtree/worldtree/providers/hosts"
	"github.com/worldtree/worldtree/providers/process"
	"github.com/worldtree/worldtree/providers/registry"
)

// machineBound is a provider that is tied to one machine and folder, which Place identifies.
type machineBound interface{ Place() string }

// OpenProvider makes the provider that an entry of the configuration describes, if its kind needs no stores.
func (d Drivers) OpenProvider(c config.Provider, installation string, log *slog.Logger) (providers.Provider, error) {
	log = log.With("provider", c.Name)
	switch c.Kind {
	case config.KindProcess:
		return nilOnError(process.New(process.Options{
			Installation: installation, Dir: c.Dir, Host: c.Host, Bind: c.Bind,
			PortLow: c.Ports.Low, PortHigh: c.Ports.High, JSONLogs: c.JSONLogs, FolderCache: int64(c.FolderCache),
		}))
	case config.KindAgones:
		return nilOnError(agones.New(agones.Options{
			Installation: installation, Namespace: c.Namespace, Kubeconfig: c.Kubeconfig, Context: c.Context,
			WrapperImage: c.WrapperImage, Log: log,
		}))
	case config.KindCustom:
		driver, err := d.find(c.Driver)
		if err != nil {
			return nil, err
		}
		return nilOnError(driver.Open(providers.Entry{
			Name: c.Name, Region: c.Region, Installation: installation, Options: c.Options, Log: log,
		}))
	default:
		return nil, fmt.Errorf("the kind %q is unknown", c.Kind)
	}
}

func (d Drivers) open(b *backend.Backend, c config.Provider) (providers.Provider, error) {
	switch c.Kind {
	case config.KindRegistry:
		o := registry.Options{Name: c.Name, Region: c.Region}
		for _, text := range c.CallbackNetworks {
			network, err := netip.ParsePrefix(text)
			if err != nil {
				return nil, fmt.Errorf("callback_networks: %w", err)
			}
			o.CallbackNetworks = append(o.CallbackNetworks, network)
		}
		return registry.New(b, o), nil
	case config.KindHosts:
		return hosts.New(b, hosts.Options{Name: c.Name, Region: c.Region, Timeout: c.HostTimeout.Std()}), nil
	default:
		return d.OpenProvider(c, b.Installation.ID, b.Log.Logger)
	}
}

// pools gathers the providers whose machines call the API.
func pools(b *backend.Backend, all []reconcile.Provider) (hosts.Pool, registry.Pool) {
	ofHosts, ofServers := hosts.Pool{Backend: b}, registry.Pool{Backend: b}
	for _, p := range all {
		switch pooled := p.Provider.(type) {
		case *hosts.Provider:
			ofHosts.Providers = append(ofHosts.Providers, pooled)
		case *registry.Provider:
			ofServers.Providers = append(ofServers.Providers, pooled)
		}
	}
	return ofHosts, ofServers
}

// nilOnError keeps a failed constructor's nil pointer out of the interface.
func nilOnError(p providers.Provider, err error) (providers.Provider, error) {
	if err != nil {
		return nil, err
	}
	return p, nil
}

func openProviders(ctx context.Context, b *backend.Backend, o Options) ([]reconcile.Provider, error) {
	var opened []reconcile.Provider
	for _, c := range o.Config.Providers {
		p, err := o.Drivers.open(b, c)
		if bound, ok := p.(machineBound); ok {
			err = claimPlace(ctx, b, c.Name, bound)
		}
		if err != nil {
			return nil, fmt.Errorf("provider %s: %w", c.Name, err)
		}
		opened = append(opened, reconcile.Provider{Name: c.Name, Region: c.Region, Provider: p})
	}
	return opened, nil
}

// claimPlace records which machine and folder a provider's name stands for. It refuses a replica with another,
// which would not find the first one's games and would report them as failed.
func claimPlace(ctx context.Context, b *backend.Backend, name string, p machineBound) error {
	claimed, err := b.Store.PlaceClaim(ctx, name, p.Place())
	if err == nil && claimed == 0 {
		return fmt.Errorf("it is in use on another machine or with another dir, "+
			"and replicas may share a process provider only if they share both. Use the same dir, "+
			"or archive its worlds and stop its replicas first, or give this one a name other than %q", name)
	}
	return err
}

// renewPlaces renews the claims until ctx ends, and then releases them.
func renewPlaces(ctx context.Context, b *backend.Backend, all []reconcile.Provider) {
	for stopping := false; !stopping; {
		select {
		case <-ctx.Done():
			stopping = true
		case <-time.After(4 * time.Second):
		}
		for _, p := range all {
			switch bound, ok := p.Provider.(machineBound); {
			case ok && stopping:
				err := b.Store.PlaceLeave(context.WithoutCancel(ctx), p.Name, bound.Place())
				b.Log.Report(err, "give up a provider's place")
			case ok:
				b.Log.Report(claimPlace(ctx, b, p.Name, bound), "keep a provider's place", "provider", p.Name)
			}
		}
	}
}
