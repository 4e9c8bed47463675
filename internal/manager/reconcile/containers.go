package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/internal/world/plan"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// stopGrace is short, since a container is stopped only after its drain.
	stopGrace = 3 * time.Second
	// failureCooldown is how long a provider whose Start failed is tried after the others.
	failureCooldown = 30 * time.Second
	maxLog          = 256 << 10
)

// launch is a container whose row is committed, to be started.
type launch struct {
	containerID, instanceID, proxyID, collectionID string
	build                                          providers.Build
	region, mapName                                string
	// waited is for how long no provider has had room.
	waited time.Duration
}

func (c launch) ids() []any {
	return []any{"proxy", c.proxyID, "collection", c.collectionID, "instance", c.instanceID, "container", c.containerID}
}

func (c launch) tags() providers.Tags {
	tags := providers.Tags{Proxy: c.proxyID, Collection: c.collectionID}
	if c.build.InstancesPerContainer <= 1 {
		tags.Instance = c.instanceID
	}
	return tags
}

// launch offers a container to each provider that fits, until one takes it, and records the outcome.
func (l *Loop) launch(running context.Context, c launch) {
	ctx := context.WithoutCancel(running) // an outcome that is known is worth recording
	call, cancel := context.WithTimeout(providers.WithTags(ctx, c.tags()), plan.StartCall)
	defer cancel()
	assignment := providers.Assignment{
		URL: l.URL, Token: l.Links.Mint(c.instanceID, c.containerID), InstanceID: c.instanceID, Map: c.mapName,
	}

	c.build.Region = c.region
	var reasons []string
	full := false
	for _, p := range l.fitting(c.build, c.region) {
		began := time.Now()
		started, err := p.Start(call, c.containerID, c.build.Packed(), assignment)
		l.countStart(p, err, time.Since(began))
		switch {
		case err == nil:
			l.log.Info("container started", append(c.ids(), "provider", p.Name,
				"provider_id", started.ProviderID, "build", c.build.Name, "revision", c.build.Revision)...)
			l.recordPlacement(running, p, started, c.proxyID, c.instanceID)
		case errors.Is(err, providers.ErrNoCapacity), errors.Is(err, providers.ErrRefused):
			reasons = append(reasons, p.Name+": "+err.Error())
			full = full || errors.Is(err, providers.ErrNoCapacity)
			continue
		case errors.Is(err, providers.ErrPassedOver):
			l.giveUp(ctx, c, p.Name+": "+err.Error(), err)
		case !l.adopt(running, p, c):
			l.cooldowns.Store(p.Name, l.clock.Now().Add(failureCooldown))
			l.giveUp(ctx, c, fmt.Sprintf("provider %s could not start it: %v", p.Name, err), err)
		}
		return
	}
	reason := world.Sanitize(strings.Join(reasons, "; "))
	if !full {
		l.recordEnd(ctx, c.proxyID, c.containerID, cmp.Or(reason, noProviderReason(c)))
		return
	}
	if c.waited == 0 {
		l.log.Warn("no provider has room for a container", append(c.ids(), "reason", reason)...)
	}
	retryAt := l.clock.Now().Add(min(500*time.Millisecond+c.waited/4, 5*time.Second))
	l.log.Report(l.agenda.Change(ctx, c.proxyID, func(q *db.Queries) error {
		return q.ContainerPostpone(ctx, retryAt, reason, c.containerID)
	}), "postpone a container", c.ids()...)
}

// giveUp ends a container whose Start has failed. If a sweep has found it running meanwhile, it may have players, and stays.
func (l *Loop) giveUp(ctx context.Context, c launch, reason string, failure error) {
	err := l.agenda.Change(ctx, c.proxyID, func(q *db.Queries) error {
		_, err := q.ContainerLockUnplaced(ctx, c.containerID)
		if err == nil && !errors.Is(failure, providers.ErrBadBuild) {
			err = q.ContainerSetProviderFault(ctx, errors.Is(failure, providers.ErrPassedOver), c.containerID)
		}
		if err == nil {
			_, err = endContainer(ctx, q, c.containerID, reason, l.clock.Now())
		}
		return err
	})
	if !postgres.Missing(err) {
		l.log.Report(err, "give a container up", c.ids()...)
		l.bus.Notify(bus.Collection, c.collectionID)
	}
}

func noProviderReason(c launch) string {
	where := ""
	if c.region != "" {
		where = fmt.Sprintf(" in region %q", c.region)
	}
	return fmt.Sprintf("no provider can run build %q%s; add one to worldtree.yaml, "+
		"or give the build what a provider needs, such as a command", c.build.Name, where)
}

// fitting lists the providers for a build and region in their configured order, with those that failed lately last.
func (l *Loop) fitting(b providers.Build, region string) []Provider {
	var healthy, cooling []Provider
	for _, p := range l.Providers {
		until, found := l.cooldowns.Load(p.Name)
		switch {
		case !p.Fits(b) || !p.Serves(region):
		case found && l.clock.Now().Before(until.(time.Time)):
			cooling = append(cooling, p)
		default:
			healthy = append(healthy, p)
		}
	}
	return append(healthy, cooling...)
}

// adopt looks for a container whose Start had no clear outcome.
func (l *Loop) adopt(running context.Context, p Provider, c launch) bool {
	ctx, cancel := context.WithTimeout(running, time.Second)
	defer cancel()
	listed, err := p.List(ctx)
	at := slices.IndexFunc(listed, func(found providers.Container) bool {
		return found.ID == c.containerID && found.Exit == ""
	})
	if err != nil || at < 0 {
		return false
	}
	l.recordPlacement(running, p, listed[at], c.proxyID, c.instanceID)
	return true
}

// recordPlacement records where a container runs, and stops it if it was given up meanwhile.
// If the record fails, the sweep tries again.
func (l *Loop) recordPlacement(
	running context.Context, p Provider, c providers.Container, proxyID string, instanceIDs ...string,
) {
	if c.Ports == nil {
		c.Ports = map[string]int{}
	}
	ctx := context.WithoutCancel(running)
	placement := db.ContainerPlaceParams{
		ID: c.ID, Provider: p.Name, ProviderID: c.ProviderID, Host: c.Host, Ports: c.Ports, Mapped: c.Mapped,
	}
	if c.LinkWithin > 0 {
		placement.LinkBy = new(l.clock.Now().Add(c.LinkWithin))
	}
	row, err := l.store.ContainerPlace(ctx, placement)
	switch {
	case postgres.Missing(err), err == nil && row.State == wire.Stopping:
		l.stop(running, p.Name, c.ID, c.ProviderID)
	case err != nil:
		l.log.Report(err, "record a container", "proxy", proxyID, "container", c.ID)
	default:
		l.bus.Announce(proxyID, row.CollectionID, instanceIDs...) // its game may have said ready already
		if !row.AttemptAt.Equal(row.CreatedAt) {
			l.agenda.EnqueueAsync(proxyID) // its players no longer wait for capacity
		}
	}
}

// stop stops a container in the background. If that fails, the sweep tries again.
func (l *Loop) stop(running context.Context, provider, containerID, providerID string) {
	p, ok := l.provider(provider)
	if !ok {
		return
	}
	if _, busy := l.stopping.LoadOrStore(providerID, true); busy {
		return
	}
	l.calls.Go(func() {
		defer l.stopping.Delete(providerID)
		ctx, cancel := context.WithTimeout(running, stopGrace+10*time.Second)
		defer cancel()
		if err := p.Stop(ctx, providerID, stopGrace); err != nil {
			if running.Err() == nil {
				row, _ := l.containerRow(running, containerID) // a stray has none
				l.log.Warn("could not stop a container",
					"proxy", row.ProxyID, "collection", row.CollectionID, "container", containerID,
					"provider", p.Name, "provider_id", providerID, "error", err)
			}
		} else if row, err := l.containerRow(ctx, containerID); err == nil && row.State == wire.Stopping {
			l.recordEnd(context.WithoutCancel(ctx), row.ProxyID, containerID, "")
		}
	})
}

// containerRow reads a container by the id on a provider's label, which may be anything.
func (l *Loop) containerRow(ctx context.Context, id string) (db.Container, error) {
	if world.IsID(id) {
		if row, err := l.store.ContainerGet(ctx, id); !postgres.Missing(err) {
			return row, err
		}
	}
	return db.Container{State: wire.Gone}, nil
}

// recordEnd records that a container has gone. The next pass fails the instances that it held.
func (l *Loop) recordEnd(ctx context.Context, proxyID, containerID, reason string) {
	var collectionID string
	err := l.agenda.Change(ctx, proxyID, func(q *db.Queries) (err error) {
		collectionID, err = endContainer(ctx, q, containerID, reason, l.clock.Now())
		return err
	})
	l.log.Report(err, "record a container's end", "proxy", proxyID, "container", containerID)
	if err == nil && collectionID != "" {
		l.bus.Notify(bus.Collection, collectionID)
	}
}

func endContainer(
	ctx context.Context, q *db.Queries, id, reason string, now time.Time,
) (collectionID string, err error) {
	row, err := q.ContainerEnd(ctx, now, world.Sanitize(reason), id)
	if postgres.Missing(err) {
		return "", nil
	}
	return row.CollectionID, err
}

func (l *Loop) provider(name string) (Provider, bool) {
	at := slices.IndexFunc(l.Providers, func(p Provider) bool { return p.Name == name })
	if at < 0 {
		return Provider{}, false
	}
	return l.Providers[at], true
}

// ContainerLog returns the end of a container's output, where its provider keeps that.
func (l *Loop) ContainerLog(ctx context.Context, id string) ([]byte, error) {
	row, err := l.containerRow(ctx, id)
	if err != nil {
		return nil, err
	}
	if row.ID == "" {
		return nil, world.Refuse(wire.NotFound, "there is no such container; GET /v1/containers lists them")
	}
	p, _ := l.provider(row.Provider)
	if reader, ok := p.Provider.(providers.LogReader); ok {
		if text, err := reader.Log(ctx, row.ProviderID, maxLog); !errors.Is(err, fs.ErrNotExist) {
			return text, err
		}
	}
	return nil, world.Refuse(wire.NotFound,
		"this container has no log: it never started, its log was pruned, or its provider keeps none")
}
