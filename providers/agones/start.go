package agones

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/worldtree/worldtree/providers"
)

const (
	contentionTries = 5
	// updateConflict is the text of Agones's 500 when its update of each server that it picked met a conflict.
	updateConflict = "could not update the selected GameServer"
	// brokenAfter is how many servers in a row must end before Ready for their build to be called broken.
	brokenAfter = 3
)

// Start implements providers.Provider. An allocation is sent again only after an answer that says
// that it got nothing. If the answer is lost, List finds the server by the id in its labels.
func (p *Provider) Start(
	ctx context.Context, id string, b providers.Build, a providers.Assignment,
) (providers.Container, error) {
	if err := p.ensure(ctx, b); errors.Is(err, providers.ErrRefused) {
		return providers.Container{}, err
	} else if err != nil {
		return providers.Container{}, fmt.Errorf("%w: %w", providers.ErrNoCapacity, err)
	}
	labels := p.claimLabels(id, b)
	allocation := request{method: http.MethodPost, path: p.path(allocations, ""), contentType: jsonType, body: manifest{
		APIVersion: allocations.apiVersion(), Kind: allocations.kind,
		Spec: allocationSpec{
			Selectors: []selector{{p.serverLabels(b)}}, Metadata: metadata{Labels: labels, Annotations: a.Values()},
		},
	}}
	var contention error
	for range contentionTries {
		var reply gameServer
		switch err := p.api.call(ctx, allocation, &reply); {
		case errors.Is(err, errUnreachable), statusOf(err) == http.StatusTooManyRequests:
			return providers.Container{}, fmt.Errorf("%w: %w", providers.ErrNoCapacity, err)
		case statusOf(err) == http.StatusInternalServerError && strings.Contains(err.Error(), updateConflict):
			// Agones says the same of any write that fails. If it lasts, the cluster is in trouble and not full.
			contention = p.explain(err, "create", allocations)
		case err != nil:
			return providers.Container{}, p.explain(err, "create", allocations)
		case reply.Status.State == stateAllocated:
			return container(labels, reply.Status.GameServerName, reply.Status), nil
		case reply.Status.State == stateUnAllocated:
			return providers.Container{}, p.noServerError(b)
		case reply.Status.State == stateContention:
			contention = fmt.Errorf("%w: others took each ready server of Fleet %s first",
				providers.ErrNoCapacity, p.fleetName(b))
		default:
			return providers.Container{}, fmt.Errorf("an allocation ended in the unknown state %.40q",
				reply.Status.State)
		}
		time.Sleep(rand.N(20 * time.Millisecond))
	}
	return providers.Container{}, contention
}

// claimLabels hold what any replica needs in order to list the server as Start returns it.
func (p *Provider) claimLabels(id string, b providers.Build) map[string]string {
	labels := map[string]string{labelClaimedBy: p.installation, labelContainer: id}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.prepared[b.Name].passthrough {
		labels[labelPassthrough] = "true"
	}
	return labels
}

// serverLabels select a build's servers. A Fleet that rolls has some of each revision.
func (p *Provider) serverLabels(b providers.Build) map[string]string {
	labels := map[string]string{}
	if studioFleet(b) == "" {
		labels = p.labels(b)
	}
	labels[labelFleet] = p.fleetName(b)
	return labels
}

// noServerError tells a Fleet that is used up from one whose game cannot start.
func (p *Provider) noServerError(b providers.Build) error {
	name := p.fleetName(b)
	p.mu.Lock()
	defer p.mu.Unlock()
	if n := p.startups.releases[release{name, strconv.Itoa(b.Revision)}].failed; n >= brokenAfter {
		return badBuild(fmt.Sprintf("the last %d servers of Fleet %s ended before they were Ready", n, name),
			p.remedyNotReady(name))
	}
	return fmt.Errorf("%w: Fleet %s has no ready server", providers.ErrNoCapacity, name)
}

func (p *Provider) remedyNotReady(fleet string) string {
	return fmt.Sprintf("see `kubectl -n %s describe gameservers -l %s=%s`, "+
		"and check that the image can be pulled, that a node has room and that the game calls Ready",
		p.namespace, labelFleet, fleet)
}
