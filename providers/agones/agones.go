// Package agones runs games on Kubernetes: it keeps a Fleet and a FleetAutoscaler for each build,
// and claims their servers with GameServerAllocations.
package agones

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"sync"
	"time"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers"
)

// linkWithin is short because Agones goes on handing out a lost node's servers for minutes.
const linkWithin = 10 * time.Second

var (
	labelValue    = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?$`)
	namespaceName = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`)
)

// Options say which cluster and namespace a Provider uses.
type Options struct {
	// Installation marks all that the provider makes or claims.
	Installation string
	// Namespace defaults to that of the credentials, and then to world.DefaultNamespace.
	// The manager always sets it, so that new credentials cannot move an installation away from its games.
	Namespace string
	// Kubeconfig is a file. Without one, the pod's service account is used.
	Kubeconfig string
	// Context is one of Kubeconfig's, and defaults to its current one.
	Context string
	// WrapperImage is an image of worldtree. Without one, builds with Wrap are refused.
	WrapperImage string
	Log          *slog.Logger
}

// Provider is one namespace of one cluster.
type Provider struct {
	installation, namespace string
	wrapperImage            string
	api                     api
	log                     *slog.Logger
	// preparing is held while a Fleet is changed. It is a channel so that a caller can give up.
	preparing chan struct{}

	mu       sync.Mutex
	prepared map[string]preparation // by build
	stopped  map[string]bool        // servers that Stop has dealt with, while they linger
	startups startups
	view     *view // empty unless Watch runs
}

// New reads the credentials. It does not dial, so a cluster that is unreachable does not stop the manager.
func New(o Options) (*Provider, error) {
	if !labelValue.MatchString(o.Installation) {
		return nil, fmt.Errorf("the installation's id %.80q cannot be a Kubernetes label", o.Installation)
	}
	api, home, err := connect(o)
	if err != nil {
		return nil, err
	}
	namespace := cmp.Or(o.Namespace, home, world.DefaultNamespace)
	if !namespaceName.MatchString(namespace) {
		return nil, fmt.Errorf("%.80q is not a namespace; use at most 63 lower-case letters, digits and -",
			namespace)
	}
	return &Provider{
		installation: o.Installation, namespace: namespace, api: api,
		log:          cmp.Or(o.Log, slog.New(slog.DiscardHandler)),
		wrapperImage: o.WrapperImage, preparing: make(chan struct{}, 1),
		prepared: map[string]preparation{}, stopped: map[string]bool{}, startups: newStartups(), view: newView(),
	}, nil
}

// Fits implements providers.Provider.
func (p *Provider) Fits(b providers.Build) bool {
	if b.Wrap != nil {
		return b.Image != "" && len(b.Command) > 0 && studioFleet(b) == ""
	}
	return b.SDK == providers.SDKAgones && (b.Image != "" || studioFleet(b) != "")
}

// Stop implements providers.Provider. It does not wait, since a server on a lost node never goes.
// The grace is the pod's terminationGracePeriodSeconds.
func (p *Provider) Stop(ctx context.Context, providerID string, _ time.Duration) error {
	if providerID == "" {
		return nil
	}
	s, err := get[gameServer](ctx, p, gameServers, providerID)
	if err != nil || s != nil && !p.claimed(s) {
		return err
	}
	if s != nil && s.Metadata.DeletionTimestamp == "" {
		if err := p.remove(ctx, gameServers, s.Metadata); err != nil {
			return err
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopped[providerID] = true
	return nil
}

// container is given the labels that the allocation set.
func container(labels map[string]string, name string, status serverStatus) providers.Container {
	return providers.Container{
		ID: labels[labelContainer], ProviderID: name, Host: status.host(), Ports: status.ports(),
		Mapped: labels[labelPassthrough] == "", LinkWithin: linkWithin,
	}
}
