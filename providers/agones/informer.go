package agones

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
)

// handler is told what a watch sees.
type handler[T any] struct {
	// changed is given nil for an object that does not exist.
	changed func(before, after *T)
	// listed follows the changes of the first list.
	listed func()
	// tried is given each failure to list or watch, and nil when a watch begins.
	tried func(error)
}

func (c *client) watchServers(ctx context.Context, namespace string, h handler[gameServer]) {
	// A studio's Fleet has none of our labels.
	inform(ctx, c.resource(gameServers).Namespace(namespace), labelFleet, h)
}

func (c *client) watchNodes(ctx context.Context, h handler[node]) {
	inform(ctx, c.resource(nodes), "", h)
}

func (c *client) resource(r resource) dynamic.NamespaceableResourceInterface {
	return dynamic.New(c.rest).Resource(schema.GroupVersionResource{Group: r.group, Version: "v1", Resource: r.plural})
}

func inform[T any](ctx context.Context, objects dynamic.ResourceInterface, labels string, h handler[T]) {
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
			o.LabelSelector = labels
			found, err := objects.List(ctx, o)
			if err != nil {
				h.tried(translate(err))
			}
			return found, err
		},
		WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
			o.LabelSelector = labels
			events, err := objects.Watch(ctx, o)
			// An older API server turns down a watch that starts with a list, and is then asked for each by itself.
			if err == nil || o.SendInitialEvents == nil || statusOf(translate(err)) == 0 {
				h.tried(translate(err))
			}
			return events, err
		},
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: source, ObjectType: &unstructured.Unstructured{}, Transform: slim[T],
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(after any) { h.changed(nil, valueOf[T](after)) },
			UpdateFunc: func(before, after any) { h.changed(valueOf[T](before), valueOf[T](after)) },
			DeleteFunc: func(before any) { h.changed(valueOf[T](before), nil) },
		},
	})
	// It is not waited for, since it may sit out a back-off before it sees that ctx has ended.
	go informer.RunWithContext(ctx)
	if cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		h.listed()
	}
	<-ctx.Done()
}

// kept is an object in an informer's memory, which it files by the ObjectMeta.
type kept[T any] struct {
	metav1.ObjectMeta
	value T
}

// slim keeps only the fields of T, and no annotations, since those hold link tokens.
func slim[T any](item any) (any, error) {
	u, ok := item.(*unstructured.Unstructured)
	if !ok {
		return item, nil
	}
	u.SetAnnotations(nil)
	k := &kept[T]{ObjectMeta: metav1.ObjectMeta{
		Namespace: u.GetNamespace(), Name: u.GetName(), ResourceVersion: u.GetResourceVersion(),
	}}
	// One malformed object must not end the watch.
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &k.value)
	return k, nil
}

func valueOf[T any](item any) *T {
	if missed, ok := item.(cache.DeletedFinalStateUnknown); ok {
		item = missed.Obj
	}
	if k, ok := item.(*kept[T]); ok {
		return &k.value
	}
	return new(T)
}
