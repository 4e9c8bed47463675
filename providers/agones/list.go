package agones

import (
	"context"
	"maps"

	"github.com/worldtree/worldtree/providers"
)

// maxLookups is how many servers Tracked asks for by name. For more, one list is cheaper.
const maxLookups = 20

// List implements providers.Provider. It asks the API server each time: the watch's copy could
// miss what another replica has just claimed, and that game would be taken for dead.
func (p *Provider) List(ctx context.Context) ([]providers.Container, error) {
	p.mu.Lock()
	vanished := maps.Clone(p.stopped)
	p.mu.Unlock()
	servers, err := list[gameServer](ctx, p, gameServers, labelClaimedBy+"="+p.installation)
	if err != nil {
		return nil, err
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	var containers []providers.Container
	for _, s := range servers {
		delete(vanished, s.Metadata.Name)
		if !p.stopped[s.Metadata.Name] {
			containers = append(containers, p.view.container(&s))
		}
	}
	for name := range vanished {
		delete(p.stopped, name)
	}
	return containers, nil
}

// Tracked implements providers.Tracker. While the watch works, it asks only for known servers that the copy lacks.
func (p *Provider) Tracked(ctx context.Context, known []string) ([]providers.Container, error) {
	containers, missing, current := p.copied(known)
	if !current || len(missing) > maxLookups {
		return p.List(ctx)
	}
	for _, name := range missing {
		s, err := get[gameServer](ctx, p, gameServers, name)
		if err != nil {
			return nil, err
		}
		if p.claimed(s) {
			p.mu.Lock()
			containers = append(containers, p.view.container(s))
			p.mu.Unlock()
		}
	}
	return containers, nil
}

// copied returns the containers in the watch's copy, and the known ones that it says nothing of.
func (p *Provider) copied(known []string) (containers []providers.Container, missing []string, current bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	v := p.view
	deleted := v.deleted
	v.deleted = map[string]providers.Container{} // the known ones are put back
	for name, s := range v.servers {
		if p.claimed(s) && !p.stopped[name] {
			containers = append(containers, v.container(s))
		}
	}
	for _, name := range known {
		if p.claimed(v.servers[name]) || p.stopped[name] {
			continue
		}
		if c, ok := deleted[name]; ok {
			containers, v.deleted[name] = append(containers, c), c
		} else {
			missing = append(missing, name)
		}
	}
	current = v.listed && !v.failing
	if current {
		maps.DeleteFunc(p.stopped, func(name string, _ bool) bool { return v.servers[name] == nil })
	}
	return containers, missing, current
}

func (p *Provider) claimed(s *gameServer) bool {
	return s != nil && s.Metadata.Labels[labelClaimedBy] == p.installation
}
