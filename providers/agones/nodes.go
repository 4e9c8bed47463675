package agones

import (
	"context"
	"slices"
	"time"
)

const (
	taintCordon = "node.kubernetes.io/unschedulable"
	// deleteRetry is how soon spares that could not be deleted are tried again.
	deleteRetry = 5 * time.Second

	remedyNodes = "apply deploy/agones/rbac-nodes.yaml, bound to the account that the manager uses; " +
		"until then, games and spares keep a node from being drained"
)

type node struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		Unschedulable bool `json:"unschedulable"`
	} `json:"spec"`
	Status struct {
		Conditions []condition `json:"conditions"`
	} `json:"status"`
}

type condition struct {
	Type   string `json:"type"`
	Status string `json:"status"`
}

type nodeState struct{ cordoned, down bool }

func (n node) state() nodeState {
	return nodeState{
		cordoned: n.Spec.Unschedulable,
		down:     !slices.Contains(n.Status.Conditions, condition{"Ready", "True"}),
	}
}

type toleration struct {
	Key      string `json:"key"`
	Operator string `json:"operator"`
	Effect   string `json:"effect"`
}

func (s gameServer) toleratesCordon() bool {
	return slices.ContainsFunc(s.Spec.Template.Spec.Tolerations, func(t toleration) bool {
		matches := t.Key == taintCordon || t.Key == "" && t.Operator == "Exists"
		return matches && (t.Effect == "" || t.Effect == "NoSchedule")
	})
}

// moveSpares deletes the spares on cordoned nodes each time it is woken, and their Fleets make others elsewhere.
// Agones would go on handing them out, and by default its PodDisruptionBudget lets no drain evict them.
func (p *Provider) moveSpares(ctx context.Context, v *view, wake <-chan struct{}) {
	var retry <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-wake:
		case <-retry:
		}
		p.mu.Lock()
		spares := v.strandedSpares()
		p.mu.Unlock()
		retry = nil
		for _, spare := range spares {
			// One that has changed since it was seen may have been claimed. If not, the change wakes this again.
			unchanged := map[string]string{"uid": spare.UID, "resourceVersion": spare.ResourceVersion}
			err := p.removeIf(ctx, gameServers, spare.Name, unchanged)
			if err != nil && ctx.Err() == nil {
				p.log.Warn("could not delete a spare on a cordoned node", "name", spare.Name, "error", err)
				retry = time.After(deleteRetry)
				break
			}
		}
	}
}
