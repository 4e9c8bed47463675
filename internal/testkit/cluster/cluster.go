// Package cluster gives tests and benchmarks the Agones cluster that WORLDTREE_TEST_KUBECONFIG names.
// It reads the cluster by itself, so that it can judge what a provider did there.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"
)

// ErrNone says that no cluster was named.
var ErrNone = errors.New("WORLDTREE_TEST_KUBECONFIG is not set; set it to the kubeconfig of a cluster with Agones")

const fleetLabel = "agones.dev/fleet"

var (
	fleets      = schema.GroupVersionResource{Group: "agones.dev", Version: "v1", Resource: "fleets"}
	servers     = schema.GroupVersionResource{Group: "agones.dev", Version: "v1", Resource: "gameservers"}
	autoscalers = schema.GroupVersionResource{
		Group: "autoscaling.agones.dev", Version: "v1", Resource: "fleetautoscalers",
	}
	allocations = schema.GroupVersionResource{
		Group: "allocation.agones.dev", Version: "v1", Resource: "gameserverallocations",
	}
	pods = schema.GroupVersionResource{Version: "v1", Resource: "pods"}
)

// Cluster is one namespace of a cluster.
type Cluster struct {
	Kubeconfig, Namespace string
	// Image runs `worldtree demo`.
	Image string

	client dynamic.Interface
}

// Open reads WORLDTREE_TEST_KUBECONFIG, WORLDTREE_TEST_NAMESPACE and WORLDTREE_TEST_IMAGE.
func Open() (*Cluster, error) {
	named := os.Getenv("WORLDTREE_TEST_KUBECONFIG")
	if named == "" {
		return nil, ErrNone
	}
	path, err := filepath.Abs(named)
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.BuildConfigFromFlags("", path)
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	client, err := dynamic.NewForConfig(config)
	return &Cluster{
		Kubeconfig: path, client: client,
		Namespace: cmp.Or(os.Getenv("WORLDTREE_TEST_NAMESPACE"), "default"),
		Image:     cmp.Or(os.Getenv("WORLDTREE_TEST_IMAGE"), "example/demo:1"),
	}, err
}

// Manager says where a manager must listen, and by which URL the cluster's Pods reach it there.
func Manager() (listen, url string, err error) {
	if listen = os.Getenv("WORLDTREE_TEST_LISTEN"); listen == "" {
		return "", "", errors.New("WORLDTREE_TEST_LISTEN is not set; " +
			"set it to an address and port of this machine that Pods can reach, " +
			"and WORLDTREE_TEST_URL too if they know it by another")
	}
	return listen, cmp.Or(os.Getenv("WORLDTREE_TEST_URL"), "http://"+listen), nil
}

func (c *Cluster) of(resource schema.GroupVersionResource) dynamic.ResourceInterface {
	return c.client.Resource(resource).Namespace(c.Namespace)
}

// owned names the objects that have the installation as a label's value.
func (c *Cluster) owned(
	ctx context.Context, resource schema.GroupVersionResource, installation string,
) (names []string, err error) {
	list, err := c.of(resource).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, item := range list.Items {
		if slices.Contains(slices.Collect(maps.Values(item.GetLabels())), installation) {
			names = append(names, item.GetName())
		}
	}
	return names, nil
}

// Clean deletes an installation's Fleets, with their autoscalers and servers.
func (c *Cluster) Clean(ctx context.Context, installation string) (err error) {
	for _, resource := range []schema.GroupVersionResource{autoscalers, fleets} {
		names, listErr := c.owned(ctx, resource, installation)
		err = errors.Join(err, listErr)
		for _, name := range names {
			err = errors.Join(err, c.remove(ctx, resource, name, metav1.DeleteOptions{}))
		}
	}
	return err
}

func (c *Cluster) remove(
	ctx context.Context, resource schema.GroupVersionResource, name string, o metav1.DeleteOptions,
) error {
	if err := c.of(resource).Delete(ctx, name, o); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

// Server is a GameServer.
type Server struct {
	Name, Fleet string
	Annotations map[string]string
}

// Servers lists those of an installation's Fleets that are in a state and not being deleted.
func (c *Cluster) Servers(ctx context.Context, installation, state string) (found []Server, err error) {
	own, err := c.owned(ctx, fleets, installation)
	if err != nil {
		return nil, err
	}
	list, err := c.of(servers).List(ctx, metav1.ListOptions{LabelSelector: fleetLabel})
	if err != nil {
		return nil, err
	}
	for _, item := range list.Items {
		fleet := item.GetLabels()[fleetLabel]
		if slices.Contains(own, fleet) && status(&item, "state") == state && item.GetDeletionTimestamp() == nil {
			found = append(found, Server{Name: item.GetName(), Fleet: fleet, Annotations: item.GetAnnotations()})
		}
	}
	return found, nil
}

// Annotations reads those of a GameServer.
func (c *Cluster) Annotations(ctx context.Context, server string) (map[string]string, error) {
	item, err := c.of(servers).Get(ctx, server, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return item.GetAnnotations(), nil
}

// Allocate makes a bare GameServerAllocation, again after a lost race, and names the server, which gets the annotations.
func (c *Cluster) Allocate(ctx context.Context, fleet string, annotations map[string]string) (string, error) {
	for {
		reply, err := c.of(allocations).Create(ctx, &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": allocations.GroupVersion().String(), "kind": "GameServerAllocation",
			"spec": map[string]any{
				"selectors": []any{map[string]any{"matchLabels": map[string]any{fleetLabel: fleet}}},
				"metadata":  map[string]any{"annotations": annotations},
			},
		}}, metav1.CreateOptions{})
		if err != nil {
			return "", err
		}
		switch state := status(reply, "state"); state {
		case "Allocated":
			return status(reply, "gameServerName"), nil
		case "Contention":
		default:
			return "", fmt.Errorf("an allocation from %s was answered %s", fleet, state)
		}
	}
}

// Delete deletes a GameServer.
func (c *Cluster) Delete(ctx context.Context, server string) error {
	return c.remove(ctx, servers, server, metav1.DeleteOptions{})
}

// Crash takes a GameServer's Pod away, with no grace.
func (c *Cluster) Crash(ctx context.Context, server string) error {
	return c.remove(ctx, pods, server, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))})
}

func status(item *unstructured.Unstructured, field string) string {
	value, _, _ := unstructured.NestedString(item.Object, "status", field) // "" will do for one that is missing
	return value
}
