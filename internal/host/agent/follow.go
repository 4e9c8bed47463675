package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"time"

	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/providers/hosts/protocol"
)

const (
	// stopGrace comes after the manager's drain, in which the game has saved.
	stopGrace  = 10 * time.Second
	pruneEvery = 10 * time.Minute

	foreignGamesFault = "its folder has running games of another installation, " +
		"so it follows no orders until they end; point it at their manager, or give it another --dir and --ports"
)

// follow is the only goroutine that starts containers and makes reports.
func (a *agent) follow(ctx context.Context) {
	samples, prunes := time.NewTicker(protocol.Period), time.NewTicker(pruneEvery)
	defer samples.Stop()
	defer prunes.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-a.changed:
		case <-samples.C:
			a.gauge.sample()
		case now := <-prunes.C:
			if orders := a.orders.Load(); orders != nil {
				a.ledger.prune(orderedIDs(orders), now)
			}
		}
		if err := a.step(ctx); err != nil && ctx.Err() == nil {
			// Repeat the last known containers, and report no free ports so that no more games are sent here.
			report := *a.report.Load()
			report.Faults, report.Load.FreePorts = []string{err.Error()}, 0
			a.publish(report)
		}
	}
}

// step brings the machine closer to the orders, and reports.
func (a *agent) step(ctx context.Context) error {
	list, err := a.runner.List(ctx)
	if err != nil {
		return err
	}
	report := protocol.Report{
		Revision: protocol.Revision, Load: a.gauge.load, Containers: []protocol.Container{}, Faults: []string{},
	}
	for _, fault := range []error{a.runner.CheckDisk(), a.runner.CheckSetAside()} {
		if fault != nil {
			report.Faults = append(report.Faults, fault.Error())
		}
	}
	orders := a.orders.Load()
	if orders != nil && a.foreign(orders, list) {
		orders, report.Faults = nil, append(report.Faults, foreignGamesFault)
	}
	var builds []providers.Build
	if orders != nil {
		if err := a.ledger.join(orders.Installation); err != nil {
			return err
		}
		for _, b := range orders.Builds {
			builds = append(builds, specOf(b))
		}
		a.stopUnordered(ctx, orders, list)
		report.Containers = a.startOrdered(ctx, orders, builds, list)
	}
	for _, c := range list {
		report.Containers = append(report.Containers,
			protocol.Container{ID: c.ID, Ports: c.Ports, Exit: c.Exit, Lost: c.Lost})
	}
	slices.SortFunc(report.Containers, func(a, b protocol.Container) int { return cmp.Compare(a.ID, b.ID) })

	usage, err := a.runner.Usage(builds)
	if err != nil {
		return err
	}
	report.Load.FreePorts = usage.FreePorts
	ready := a.reportBuilds(ctx, &report, builds, usage.Spares)
	if orders != nil {
		a.spares.want(ready)
		a.cache.sweep(usage.Folders, time.Now())
	}
	report.Faults = append(report.Faults, a.spares.faults()...)
	a.publish(report)
	return nil
}

func (a *agent) foreign(orders *protocol.Orders, list []providers.Container) bool {
	known := a.ledger.installation
	running := func(c providers.Container) bool { return c.Exit == "" }
	return known != "" && known != orders.Installation && slices.ContainsFunc(list, running)
}

func (a *agent) publish(report protocol.Report) {
	last := a.report.Swap(&report)
	for _, fault := range report.Faults {
		if last == nil || !slices.Contains(last.Faults, fault) {
			a.Log.Warn("this host has a fault", "fault", fault)
		}
	}
	if !reflect.DeepEqual(last, &report) {
		a.reported.notify()
	}
}

func specOf(b protocol.Build) providers.Build {
	b.Spec.Revision = b.Revision
	return b.Spec
}

func orderedIDs(orders *protocol.Orders) map[string]bool {
	ids := map[string]bool{}
	for _, order := range orders.Containers {
		ids[order.ID] = true
	}
	return ids
}

func (a *agent) stopUnordered(ctx context.Context, orders *protocol.Orders, list []providers.Container) {
	ordered := orderedIDs(orders)
	for _, c := range list {
		if ordered[c.ID] {
			continue
		}
		if _, already := a.stopping.LoadOrStore(c.ID, true); already {
			continue
		}
		a.tasks.Go(func() {
			defer a.stopping.Delete(c.ID)
			log := a.logOf(c.ID, a.runner.Tags(c.ProviderID))
			if err := a.runner.Stop(ctx, c.ProviderID, stopGrace); err == nil {
				log.Info("container stopped", "exit", c.Exit)
			} else if ctx.Err() == nil {
				log.Error("a container could not be stopped, and is tried again", "error", err)
			}
		})
	}
}

func (a *agent) logOf(containerID string, t providers.Tags) *slog.Logger {
	log := a.Log.With("container", containerID)
	for _, id := range []slog.Attr{
		slog.String("proxy", t.Proxy), slog.String("collection", t.Collection), slog.String("instance", t.Instance),
	} {
		if id.Value.String() != "" {
			log = log.With(id)
		}
	}
	return log
}

// startOrdered starts each ordered container that is not in list, at most once, and returns their reports.
// One whose build is still being pulled is left for a later step.
func (a *agent) startOrdered(
	ctx context.Context, orders *protocol.Orders, builds []providers.Build, list []providers.Container,
) []protocol.Container {
	seen, reports := map[string]bool{}, []protocol.Container{}
	for _, c := range list {
		seen[c.ID] = true
	}
	for _, order := range orders.Containers {
		if seen[order.ID] || ctx.Err() != nil {
			continue
		}
		seen[order.ID] = true
		if past, tried := a.ledger.read(order.ID); tried || order.Start == nil {
			exit := cmp.Or(past.Failure, "it is no longer on the host")
			reports = append(reports, protocol.Container{
				ID: order.ID, Exit: exit, Full: past.Full, Lost: past.Failure == "",
			})
			continue
		}
		b := specOf(order.Start.Build)
		// A spare is claimed only by the very build that it was started from.
		same := func(kept providers.Build) bool { return kept.Name == b.Name && kept.Revision == b.Revision }
		if i := slices.IndexFunc(builds, same); i >= 0 {
			b.Warm = builds[i].Warm
		}
		if state := a.stateOf(ctx, b); state.State != pulling {
			reports = append(reports, a.start(ctx, order, b, state.Failure))
		}
	}
	return reports
}

func (a *agent) start(ctx context.Context, order protocol.Order, b providers.Build, unfit string) protocol.Container {
	var c providers.Container
	err := a.ledger.begin(order.ID)
	switch {
	case err != nil:
	case unfit != "":
		err = fmt.Errorf("build %s is not on the host: %s", b.Name, unfit)
	default:
		tagged := providers.WithTags(context.WithoutCancel(ctx), order.Start.Tags)
		c, err = a.runner.Start(tagged, order.ID, b, order.Start.Assignment)
	}
	result, log := outcome{ProviderID: c.ProviderID}, a.logOf(order.ID, order.Start.Tags)
	if err != nil {
		result = outcome{Failure: err.Error(), Full: !errors.Is(err, providers.ErrBadBuild)}
		log.Warn("a container did not start", "build", b.Name, "error", err)
	} else {
		log.Info("container started", "build", b.Name, "revision", b.Revision)
	}
	_ = a.ledger.finish(order.ID, result) // Only the detail would be lost.
	return protocol.Container{ID: order.ID, Ports: c.Ports, Exit: result.Failure, Full: result.Full}
}
