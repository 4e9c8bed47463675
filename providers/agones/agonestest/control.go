package agonestest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"
)

const (
	labelFleet = "agones.dev/fleet"
	// annotationTemplate stands in for the GameServerSet that a server belongs to.
	annotationTemplate = "agonestest/template"
)

type event struct {
	Type     string `json:"type"`
	Object   Object `json:"object"`
	resource string
}

func (c *Cluster) next() int { c.serial++; return c.serial }

func (c *Cluster) store(resource string, o Object) {
	kind := "MODIFIED"
	if old := c.objects[resource][o.Name()]; old == nil {
		kind = "ADDED"
		o.set("uid-"+strconv.Itoa(c.next()), "metadata", "uid")
	} else {
		o.set(old.Text("metadata", "uid"), "metadata", "uid")
	}
	c.objects[resource][o.Name()] = o
	if resource == GameServers || resource == Nodes {
		c.announce(kind, resource, o)
	}
}

func (c *Cluster) version() string { return strconv.Itoa(len(c.events) + 1) }

func (c *Cluster) announce(kind, resource string, o Object) {
	o.set(strconv.Itoa(len(c.events)+2), "metadata", "resourceVersion")
	c.events = append(c.events, event{kind, parse(encode(o)), resource})
	c.wakeWatches()
}

func (c *Cluster) wakeWatches() {
	close(c.changed)
	c.changed = make(chan struct{})
}

func (c *Cluster) remove(resource, name string) {
	o := c.objects[resource][name]
	if o == nil {
		return
	}
	if resource == GameServers && c.faults.LostNode {
		o.set(time.Now().UTC().Format(time.RFC3339), "metadata", "deletionTimestamp")
		c.store(resource, o)
		return
	}
	delete(c.objects[resource], name)
	switch resource {
	case Fleets:
		for _, s := range c.selected(GameServers, map[string]string{labelFleet: name}) {
			c.remove(GameServers, s.Name())
		}
	case GameServers:
		if stop := c.stops[name]; stop != nil {
			stop()
		}
		c.announce("DELETED", resource, o)
	case Nodes:
		c.announce("DELETED", resource, o)
	}
}

// selected returns the objects that have the labels. An empty value asks only that the label exists.
func (c *Cluster) selected(resource string, labels map[string]string) []Object {
	found := []Object{}
	for _, name := range slices.Sorted(maps.Keys(c.objects[resource])) {
		if o := c.objects[resource][name]; matches(o, labels) {
			found = append(found, o)
		}
	}
	return found
}

func matches(o Object, labels map[string]string) bool {
	for label, want := range labels {
		if has := o.Text("metadata", "labels", label); has == "" || want != "" && has != want {
			return false
		}
	}
	return true
}

func (c *Cluster) control() {
	for _, fleet := range c.objects[Fleets] {
		c.scale(fleet)
	}
	for _, s := range c.objects[GameServers] {
		if s.state() == "Scheduled" && !c.faults.Booting {
			s.set("Ready", "status", "state")
			c.store(GameServers, s)
		}
	}
}

func (c *Cluster) scale(fleet Object) {
	servers := slices.DeleteFunc(c.selected(GameServers, map[string]string{labelFleet: fleet.Name()}), Object.deleting)
	spares := slices.DeleteFunc(slices.Clone(servers), func(s Object) bool { return s.state() == "Allocated" })
	allocated := len(servers) - len(spares)
	for _, scaler := range c.objects[Autoscalers] {
		if buffer := parse(scaler.JSON("spec", "policy", "buffer")); scaler.Text("spec", "fleetName") == fleet.Name() {
			fleet.set(min(allocated+buffer.number("bufferSize"), buffer.number("maxReplicas")), "spec", "replicas")
		}
	}
	wanted := max(fleet.number("spec", "replicas")-allocated, 0)
	fleet.set(allocated, "status", "allocatedReplicas")
	for _, s := range spares {
		if wanted > 0 && s.Text("metadata", "annotations", annotationTemplate) == fleet.JSON("spec", "template") {
			wanted--
		} else {
			s.set("Shutdown", "status", "state")
			c.store(GameServers, s)
			c.remove(GameServers, s.Name())
		}
	}
	for range wanted {
		c.store(GameServers, c.newServer(fleet))
	}
}

func (c *Cluster) newServer(fleet Object) Object {
	s := parse(fleet.JSON("spec", "template"))
	s["apiVersion"], s["kind"] = "agones.dev/v1", "GameServer"
	s.set(fmt.Sprintf("%s-%05d", fleet.Name(), c.next()), "metadata", "name")
	s.set(Namespace, "metadata", "namespace")
	s.set(fleet.Name(), "metadata", "labels", labelFleet)
	s.set(fleet.JSON("spec", "template"), "metadata", "annotations", annotationTemplate)
	var ports []Object
	for _, declared := range s.items("spec", "ports") {
		name, port := declared.Text("name"), 7000+c.next()
		if declared.Text("protocol") == "TCPUDP" {
			ports = append(ports, Object{"name": name + "-tcp", "port": port})
			name += "-udp"
		}
		ports = append(ports, Object{"name": name, "port": port})
	}
	s["status"] = map[string]any{"state": "Scheduled", "ports": ports}
	c.schedule(s)
	return s
}

func (c *Cluster) schedule(s Object) {
	for _, node := range c.selected(Nodes, nil) {
		if node.at("spec", "unschedulable") == true {
			continue
		}
		s.set(node.Name(), "status", "nodeName")
		s.set(node.at("status", "addresses"), "status", "addresses")
		// In the order that Agones prefers.
		for _, kind := range []string{"ExternalDNS", "ExternalIP", "InternalDNS", "InternalIP"} {
			for _, a := range node.items("status", "addresses") {
				if a.Text("type") == kind {
					s.set(a.Text("address"), "status", "address")
					return
				}
			}
		}
	}
}

// allocate returns an allocation's status.
func (c *Cluster) allocate(allocation Object) Object {
	if c.faults.Contentions > 0 {
		c.faults.Contentions--
		return Object{"state": "Contention", "gameServerName": ""}
	}
	for _, selector := range allocation.items("spec", "selectors") {
		for _, s := range c.selected(GameServers, selector.Strings("matchLabels")) {
			if s.state() != "Ready" || s.deleting() {
				continue
			}
			for _, part := range []string{"labels", "annotations"} {
				for key, value := range allocation.Strings("spec", "metadata", part) {
					s.set(value, "metadata", part, key)
				}
			}
			s.set("Allocated", "status", "state")
			c.store(GameServers, s)
			c.run(s.Name(), s.Strings("metadata", "annotations"))
			status := parse(s.JSON("status"))
			status["gameServerName"] = s.Name()
			return status
		}
	}
	return Object{"state": "UnAllocated", "gameServerName": ""}
}

func (c *Cluster) run(name string, annotations map[string]string) {
	if c.play == nil {
		return
	}
	ctx, stop := context.WithCancel(c.life)
	c.stops[name] = stop
	c.games.Go(func() {
		defer stop()
		c.play(ctx, annotations)
		c.Delete(GameServers, name)
	})
}
