package hosts

import (
	"context"
	"errors"
	"slices"

	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/providers/hosts/protocol"
)

func delayID(host string) string { return "host " + host }

// notingDelay runs the database work that a host's dial or message needs. While that is slow, and
// if it fails, every replica is told, so that none takes the host for silent.
func notingDelay(b *backend.Backend, host string, work func() error) error {
	stop := b.Delays.NoteEvery(protocol.Period/2, delayID(host))
	defer stop()
	err := work()
	if err != nil && !errors.Is(err, errRevoked) && !errors.Is(err, errOtherRegion) {
		b.Delays.Note(delayID(host))
	}
	return err
}

// abandon ends the containers of silent hosts. A host is not silent if this replica could not have heard it,
// or if any replica heard it or one of its games and could not record that.
func (p *Provider) abandon(ctx context.Context) error {
	cutoff := p.b.Clock.Now().Add(-p.o.Timeout)
	if since, err := p.b.Health.UpSince(); err != nil || since.After(cutoff) {
		return nil
	}
	silent, err := p.b.Store.HostsSilent(ctx, p.o.Name, cutoff)
	if err != nil {
		return err
	}
	delayed := func(id string) bool { return p.b.Delays.Last(id).After(cutoff) }
	for _, h := range silent {
		if delayed(delayID(h.Name)) || slices.ContainsFunc(h.InstanceIds, delayed) {
			continue
		}
		ended, err := p.b.Store.HostContainersAbandon(ctx, h.Name, cutoff, p.o.Name)
		if err != nil {
			return err
		} else if ended > 0 {
			p.b.Log.Warn("a host is silent, so its games are given up", "host", h.Name, "provider", p.o.Name)
			p.b.Bus.Notify(bus.Host, h.Name)
		}
	}
	return nil
}
