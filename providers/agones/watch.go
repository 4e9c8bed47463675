package agones

import (
	"cmp"
	"context"
	"net/http"
	"sync"

	"github.com/worldtree/worldtree/providers"
)

// watcher is one call of Watch. Its methods take Provider.mu.
type watcher struct {
	*Provider
	view *view
	hint func(providers.Hint)
	// stranded wakes moveSpares.
	stranded chan struct{}
	// nodesFailing keeps a fault from being logged at each attempt.
	nodesFailing bool
}

// Watch implements providers.Watcher. It also keeps the copy that Tracked reads, and moves spares off cordoned nodes.
func (p *Provider) Watch(ctx context.Context, hint func(providers.Hint)) {
	w := &watcher{Provider: p, view: newView(), stranded: make(chan struct{}, 1), hint: func(h providers.Hint) {
		if ctx.Err() == nil {
			hint(h)
		}
	}}
	p.setView(w.view)
	defer p.setView(newView())
	whileRunning := func(tried func(error)) func(error) {
		return func(err error) {
			if ctx.Err() == nil {
				tried(err)
			}
		}
	}

	var wg sync.WaitGroup
	wg.Go(func() {
		p.api.watchServers(ctx, p.namespace,
			handler[gameServer]{w.serverChanged, w.serversListed, whileRunning(w.serversTried)})
	})
	wg.Go(func() { p.api.watchNodes(ctx, handler[node]{w.nodeChanged, w.nodesListed, whileRunning(w.nodesTried)}) })
	p.moveSpares(ctx, w.view, w.stranded)
	wg.Wait()
}

func (p *Provider) setView(v *view) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.view = v
}

func (w *watcher) serversListed() {
	w.mu.Lock()
	w.view.listed = true
	w.mu.Unlock()
	// Anything may have happened before the first list.
	w.hint(providers.Ended)
	w.hint(providers.Capacity)
}

func (w *watcher) serversTried(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil && !w.view.failing {
		w.log.Warn("could not watch game servers, so they are listed instead and changes are noticed later",
			"error", w.explain(err, "watch", gameServers))
	}
	w.view.failing = err != nil
}

func (w *watcher) serverChanged(before, after *gameServer) {
	if h, matters := w.record(before, after); matters {
		w.hint(h)
	}
}

func (w *watcher) record(before, after *gameServer) (_ providers.Hint, matters bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := cmp.Or(after, before)
	made, claimed := s.Metadata.Labels[labelInstallation] == w.installation, w.claimed(s)
	endedByNode := s.finished() && !claimed && w.view.troubled(s.Status.NodeName)
	if made && !endedByNode { // which would not be the build's fault
		w.startups.observe(before, after)
	}
	if after != nil && (made || claimed) {
		w.view.servers[s.Metadata.Name] = after
		if w.view.stranded(after) {
			w.wakeMover()
		}
	} else {
		delete(w.view.servers, s.Metadata.Name)
	}

	switch {
	case claimed && after == nil:
		w.view.remove(before)
		return providers.Ended, true
	case claimed && after.exit() != "":
		return providers.Ended, before == nil || before.exit() == ""
	case claimed:
		return providers.Ended, !w.claimed(before) && w.view.leaving(after)
	case after != nil && after.ready() && (before == nil || !before.ready()):
		for _, last := range w.prepared {
			made = made || last.fleet == s.release().fleet
		}
		return providers.Capacity, made
	}
	return 0, false
}

func (w *watcher) nodesListed() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.view.nodesListed = true
}

// nodesTried keeps what was last known of the nodes. An installation that may not read them works without.
func (w *watcher) nodesTried(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if statusOf(err) == http.StatusForbidden && !w.nodesFailing {
		w.log.Warn("may not watch nodes, so a cordon is not noticed; "+remedyNodes, "error", err)
	}
	w.nodesFailing = err != nil && (w.nodesFailing || statusOf(err) == http.StatusForbidden)
}

func (w *watcher) nodeChanged(before, after *node) {
	name := cmp.Or(after, before).Metadata.Name
	w.mu.Lock()
	was := w.view.nodes[name]
	delete(w.view.nodes, name)
	if after != nil {
		w.view.nodes[name] = after.state()
	}
	changed := w.view.nodes[name].cordoned != was.cordoned
	w.mu.Unlock()
	if changed {
		w.wakeMover()
		w.hint(providers.Ended)
	}
}

func (w *watcher) wakeMover() {
	select {
	case w.stranded <- struct{}{}:
	default:
	}
}
