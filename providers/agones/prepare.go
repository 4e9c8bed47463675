package agones

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/worldtree/worldtree/providers"
)

// refusedFor is how long Start repeats a refusal before it asks the API server again.
const refusedFor = 5 * time.Second

// preparation is how preparing a build last ended.
type preparation struct {
	revision int
	fleet    string
	// passthrough says that all of the build's ports have that policy.
	passthrough bool
	refusal     error
	at          time.Time
}

type mode int

const (
	exactly mode = iota
	// forwards leaves a later revision alone: a Start may have been under way while it was applied.
	forwards
	dryRun
)

// Prepare implements providers.Preparer. It also winds down the Fleets of builds that it is no longer given.
func (p *Provider) Prepare(ctx context.Context, builds []providers.Build) error {
	var errs []error
	wanted := map[string]bool{}
	for _, b := range builds {
		wanted[p.fleetName(b)] = true
		err := p.locked(ctx, func() error { return p.prepare(ctx, b, exactly) })
		if errors.Is(err, errUnreachable) {
			return err
		} else if err != nil {
			errs = append(errs, fmt.Errorf("build %s: %w", b.Name, err))
		}
	}
	return errors.Join(append(errs, p.locked(ctx, func() error { return p.prune(ctx, wanted) }))...)
}

func (p *Provider) locked(ctx context.Context, change func() error) error {
	select {
	case p.preparing <- struct{}{}:
		defer func() { <-p.preparing }()
		return change()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// ensure prepares a build that Start is the first to hear of.
func (p *Provider) ensure(ctx context.Context, b providers.Build) error {
	if known, err := p.lastPrepared(b); known {
		return err
	}
	return p.locked(ctx, func() error {
		if known, err := p.lastPrepared(b); known {
			return err
		}
		return p.prepare(ctx, b, forwards)
	})
}

func (p *Provider) lastPrepared(b providers.Build) (known bool, refusal error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	last, ok := p.prepared[b.Name]
	if ok && last.revision > b.Revision {
		return true, nil
	}
	return ok && last.revision == b.Revision && (last.refusal == nil || time.Since(last.at) < refusedFor), last.refusal
}

func (p *Provider) prepare(ctx context.Context, b providers.Build, m mode) error {
	ports, err := p.provide(ctx, b, m)
	if err == nil || errors.Is(err, providers.ErrRefused) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if last, ok := p.prepared[b.Name]; ok && last.revision != b.Revision {
			p.startups.forget(last.fleet)
		}
		passthrough := len(b.Ports) > 0 && len(passthroughPorts(b, ports)) == len(b.Ports)
		p.prepared[b.Name] = preparation{
			revision: b.Revision, fleet: p.fleetName(b), passthrough: passthrough, refusal: err, at: time.Now(),
		}
	}
	return err
}

// provide applies the build's Fleet and autoscaler, or checks the studio's own Fleet.
// It returns the ports as the studio has written them, in that Fleet or in the build's template.
func (p *Provider) provide(ctx context.Context, b providers.Build, m mode) ([]serverPort, error) {
	if studioFleet(b) != "" {
		return p.inspect(ctx, b)
	}
	wanted, err := p.fleet(b)
	if err == nil {
		err = p.apply(ctx, fleets, wanted, m)
	}
	if err != nil {
		return nil, err
	}
	return overlayOf(b).Spec.Ports, p.apply(ctx, autoscalers, p.autoscaler(b), m)
}

// inspect says whether the studio's Fleet can serve the build.
func (p *Provider) inspect(ctx context.Context, b providers.Build) ([]serverPort, error) {
	name := studioFleet(b)
	found, err := get[fleet](ctx, p, fleets, name)
	if err != nil {
		return nil, err
	} else if found == nil {
		return nil, badBuild(fmt.Sprintf("there is no Fleet %s in namespace %s", name, p.namespace),
			"install Agones and create the Fleet, or correct the build's agones.fleet")
	}
	ports := found.Spec.Template.Spec.Ports
	for _, port := range slices.Sorted(maps.Keys(b.Ports)) {
		if !slices.ContainsFunc(ports, func(has serverPort) bool { return has.Name == port }) {
			return nil, badBuild(fmt.Sprintf("Fleet %s has no port named %s", name, port),
				"give the build's ports the names that they have in the Fleet")
		}
	}
	return ports, checkPolicies(b, ports)
}

type object struct{ Metadata metadata }

func (p *Provider) apply(ctx context.Context, r resource, wanted manifest, m mode) error {
	name := wanted.Metadata.Name
	found, err := get[object](ctx, p, r, name)
	if err != nil {
		return err
	}
	if found != nil {
		switch has := found.Metadata; {
		case has.Labels[labelInstallation] != p.installation:
			return &refusal{
				fmt.Sprintf("%s %s in namespace %s lacks the label %s=%s, so worldtree leaves it alone",
					r.kind, name, p.namespace, labelInstallation, p.installation),
				"delete it, rename the build, or use the Fleet as it is with agones.fleet",
			}
		case has.Annotations[annotationDigest] == wanted.Metadata.Annotations[annotationDigest],
			m == forwards && revision(has) > revision(wanted.Metadata):
			return nil
		}
	}
	query := map[string]string{"fieldManager": "worldtree", "force": "true", "fieldValidation": "Strict"}
	if m == dryRun {
		query["dryRun"] = "All"
	}
	err = p.api.call(ctx, request{
		method: http.MethodPatch, path: p.path(r, name), query: query,
		contentType: "application/apply-patch+yaml", body: wanted,
	}, nil)
	if err == nil && m != dryRun {
		p.log.Info("applied a "+r.kind, "namespace", p.namespace, "name", name, "revision", revision(wanted.Metadata))
	}
	return p.explain(err, "apply", r)
}

func revision(m metadata) int {
	n, _ := strconv.Atoi(m.Labels[labelRevision])
	return n
}

func (p *Provider) prune(ctx context.Context, wanted map[string]bool) error {
	p.mu.Lock()
	for build, last := range p.prepared {
		if !wanted[last.fleet] {
			delete(p.prepared, build)
			p.startups.forget(last.fleet)
		}
	}
	p.mu.Unlock()
	own, err := list[fleet](ctx, p, fleets, labelInstallation+"="+p.installation)
	for _, f := range own {
		if !wanted[f.Metadata.Name] {
			err = errors.Join(err, p.scaleDown(ctx, f))
		}
	}
	return err
}

// scaleDown scales a Fleet to 0, which leaves its claimed servers running. Deleting it would end
// them, so that waits for a later call that finds no server at all.
func (p *Provider) scaleDown(ctx context.Context, f fleet) error {
	name := f.Metadata.Name
	scaler, err := get[object](ctx, p, autoscalers, name)
	if scaler != nil && scaler.Metadata.Labels[labelInstallation] == p.installation {
		err = p.remove(ctx, autoscalers, scaler.Metadata)
	}
	if err != nil {
		return err
	}
	if f.Spec.Replicas > 0 || scaler != nil {
		none := map[string]any{"spec": map[string]int{"replicas": 0}}
		err := p.api.call(ctx, request{
			method: http.MethodPatch, path: p.path(fleets, name),
			contentType: "application/merge-patch+json", body: none,
		}, nil)
		return p.explain(err, "patch", fleets)
	}
	servers, err := list[object](ctx, p, gameServers, labelFleet+"="+name)
	if err != nil || len(servers) > 0 {
		return err
	}
	return p.remove(ctx, fleets, f.Metadata)
}
