package agones

import (
	"cmp"

	"github.com/worldtree/worldtree/providers"
)

// view is what one Watch knows of the cluster. Provider.mu guards it.
type view struct {
	// servers has those that the installation has made or claimed.
	servers map[string]*gameServer
	// deleted says how claimed servers ended, since Agones deletes one sooner than a sweep may come.
	deleted map[string]providers.Container
	// listed says that servers has been filled, and failing that the last attempt to keep it current failed.
	listed, failing bool

	nodes       map[string]nodeState
	nodesListed bool
}

func newView() *view {
	return &view{
		servers: map[string]*gameServer{}, deleted: map[string]providers.Container{}, nodes: map[string]nodeState{},
	}
}

func (v *view) container(s *gameServer) providers.Container {
	c := container(s.Metadata.Labels, s.Metadata.Name, s.Status)
	c.Leaving = v.leaving(s)
	if c.Exit = s.exit(); c.Exit != "" {
		c.Lost = v.lost(s)
	}
	return c
}

// remove is given a claimed server as it last was.
func (v *view) remove(s *gameServer) {
	c := v.container(s)
	c.Exit, c.Lost = cmp.Or(c.Exit, s.deletedExit()), v.lost(s)
	v.deleted[s.Metadata.Name] = c
}

// leaving leaves out a server that tolerates a cordon, since its replacement could land on the same node, without end.
func (v *view) leaving(s *gameServer) bool {
	return v.nodes[s.Status.NodeName].cordoned && !s.toleratesCordon()
}

// lost reports whether a server that has ended did so through no fault of its game. Agones gives a crash and an
// eviction the same state, so the node decides. A server that is deleted in no final state was deleted by somebody.
func (v *view) lost(s *gameServer) bool {
	return !s.finished() || v.troubled(s.Status.NodeName)
}

// troubled reports whether a node is cordoned, down or gone, as far as is known.
func (v *view) troubled(node string) bool {
	state, exists := v.nodes[node]
	return state.cordoned || state.down || !exists && v.nodesListed && node != ""
}

// strandedSpares lists the unclaimed servers that keep a cordoned node from being drained.
func (v *view) strandedSpares() (spares []metadata) {
	for _, s := range v.servers {
		if v.stranded(s) {
			spares = append(spares, s.Metadata)
		}
	}
	return spares
}

func (v *view) stranded(s *gameServer) bool {
	return (s.ready() || s.booting()) && s.Metadata.Labels[labelClaimedBy] == "" && v.leaving(s)
}
