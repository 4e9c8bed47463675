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

// placed is a provider that is tied to one machine and folder.
type placed interface{ Place() string }

// OpenProvider makes the provider that an entry of the configuration describes, if its kind needs no stores.
func OpenProvider(c config.Provider, installation string, log *slog.Logger) (providers.Provider, error) {
	switch c.Kind {
	case config.KindProcess:
		return orNone(process.New(process.Options{
			Installation: installation, Dir: c.Dir, Host: c.Host, Bind: c.Bind, PortLow: c.Ports.Low, PortHigh: c.Ports.High,
			JSONLogs: c.JSONLogs, FolderCache: int64(c.FolderCache),
		}))
	case config.KindAgones:
		return orNone(agones.New(agones.Options{
			Installation: installation, Namespace: c.Namespace, Kubeconfig: c.Kubeconfig, Context: c.Context, Log: log.With("provider", c.Name),
			WrapperImage: c.WrapperImage,
		}))
	default:
		return nil, fmt.Errorf("the kind %q is unknown", c.Kind)
	}
}

func openProvider(b *backend.Backend, c config.Provider) (providers.Provider, error) {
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
		return OpenProvider(c, b.Installation.ID, b.Log.Logger)
	}
}

// orNone keeps a failed constructor's nil pointer out of the interface.
func orNone(p providers.Provider, err error) (providers.Provider, error) {
	if err != nil {
		return nil, err
	}
	return p, nil
}

func openProviders(ctx context.Context, b *backend.Backend, configured []config.Provider) ([]reconcile.Provider, error) {
	var opened []reconcile.Provider
	for _, c := range configured {
		p, err := openProvider(b, c)
		if tied, ok := p.(placed); ok && err == nil {
			err = claimPlace(ctx, b, c.Name, tied)
		}
		if err != nil {
			return nil, fmt.Errorf("provider %s: %w", c.Name, err)
		}
		opened = append(opened, reconcile.Provider{Name: c.Name, Region: c.Region, Provider: p})
	}
	return opened, nil
}

// claimPlace refuses a replica that would take another machine's games for dead.
func claimPlace(ctx context.Context, b *backend.Backend, name string, p placed) error {
	claimed, err := b.Store.PlaceClaim(ctx, name, p.Place())
	if err == nil && claimed == 0 {
		return fmt.Errorf("it is in use on another machine or with another dir, and replicas may share a process provider only if they share both. "+
			"Use the same dir, or archive its worlds and stop its replicas first, or give this one a name other than %q", name)
	}
	return err
}

func keepPlaces(ctx context.Context, b *backend.Backend, all []reconcile.Provider) {
	for stopping := false; !stopping; {
		select {
		case <-ctx.Done():
			stopping = true
		case <-time.After(4 * time.Second):
		}
		for _, p := range all {
			switch tied, ok := p.Provider.(placed); {
			case ok && stopping:
				b.Log.Report(b.Store.PlaceLeave(context.WithoutCancel(ctx), p.Name, tied.Place()), "give up a provider's place")
			case ok:
				b.Log.Report(claimPlace(ctx, b, p.Name, tied), "keep a provider's place", "provider", p.Name)
			}
		}
	}
}
