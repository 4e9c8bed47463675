package agones

import (
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	"github.com/worldtree/worldtree/providers"
)

// Watch implements providers.Watcher.
func (p *Provider) Watch(ctx context.Context, hint func(providers.Hint)) {
	var mu sync.Mutex
	failing := false
	tried := func(err error) {
		mu.Lock()
		defer mu.Unlock()
		if err != nil && !failing && ctx.Err() == nil {
			p.log.Warn("could not watch game servers, so changes are noticed later", "error", p.explain(err, "watch", gameServers))
		}
		failing = err != nil
	}
	tell := func(h providers.Hint) {
		if ctx.Err() == nil {
			hint(h)
		}
	}
	changed := func(before, after *gameServer) {
		if h, ok := p.notice(before, after); ok {
			tell(h)
		}
	}
	// Anything may have happened before the first list.
	listed := func() { tell(providers.Ended); tell(providers.Capacity) }
	p.api.watch(ctx, p.namespace, changed, listed, tried)
}

func (p *Provider) notice(before, after *gameServer) (_ providers.Hint, matters bool) {
	if after == nil {
		return providers.Ended, before.Metadata.Labels[labelClaimedBy] == p.installation
	}
	labels := after.Metadata.Labels
	if labels[labelClaimedBy] == p.installation && after.exit() != "" {
		return providers.Ended, before == nil || before.exit() == ""
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	own := labels[labelInstallation] == p.installation
	switch state := after.Status.State; {
	case after.ready() && (before == nil || !before.ready()):
		delete(p.failures, after.release())
		for _, last := range p.prepared {
			own = own || last.fleet == labels[labelFleet]
		}
		return providers.Capacity, own
	case own && (state == stateUnhealthy || state == stateError) &&
		before != nil && before.exit() == "" && before.Status.State != stateReady:
		p.failures[after.release()]++
	}
	return 0, false
}

func (c *client) watch(ctx context.Context, namespace string, changed func(before, after *gameServer), listed func(), tried func(error)) {
	servers := dynamic.New(c.rest).Resource(schema.GroupVersionResource{Group: gameServers.group, Version: "v1", Resource: gameServers.plural}).Namespace(namespace)
	// A studio's Fleet has none of our labels.
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
			o.LabelSelector = labelFleet
			found, err := servers.List(ctx, o)
			if err != nil {
				tried(translate(err))
			}
			return found, err
		},
		WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
			o.LabelSelector = labelFleet
			events, err := servers.Watch(ctx, o)
			// An older API server turns down a watch that starts with a list, and is then asked for each by itself.
			if err == nil || o.SendInitialEvents == nil {
				tried(translate(err))
			}
			return events, err
		},
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: source, ObjectType: &unstructured.Unstructured{}, Transform: slim,
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(after any) { changed(nil, decode(after)) },
			UpdateFunc: func(before, after any) { changed(decode(before), decode(after)) },
			DeleteFunc: func(before any) { changed(decode(before), nil) },
		},
	})
	// It is not waited for, since it may sit out a back-off before it sees that ctx has ended.
	go informer.RunWithContext(ctx)
	if cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		listed()
	}
	<-ctx.Done()
}

// slim keeps pod templates and link tokens out of the informer's memory.
func slim(item any) (any, error) {
	if u, ok := item.(*unstructured.Unstructured); ok {
		delete(u.Object, "spec")
		u.SetManagedFields(nil)
		u.SetAnnotations(nil)
	}
	return item, nil
}

func decode(item any) *gameServer {
	if missed, ok := item.(cache.DeletedFinalStateUnknown); ok {
		item = missed.Obj
	}
	var s gameServer
	if u, ok := item.(*unstructured.Unstructured); ok {
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &s) // at worst, a hint is lost
	}
	return &s
}
