package agones

import (
	"slices"
	"strings"
)

// This file declares all that worldtree reads or writes of Agones's objects.

const (
	labelFleet = "agones.dev/fleet"
	// A Fleet, its autoscaler and its servers have these.
	labelInstallation = "worldtree/installation"
	labelRevision     = "worldtree/revision"
	// Only an allocation sets these, so spare servers are never taken for containers.
	labelClaimedBy = "worldtree/claimed-by"
	labelContainer = "worldtree/container"
	// labelPassthrough is on a claimed server whose game listens on the node's port numbers.
	labelPassthrough = "worldtree/passthrough"
	// labelWrapped is on the servers of a wrapped build.
	labelWrapped = "worldtree/wrapped"
	// annotationDigest tells whether an object is as it was last applied.
	annotationDigest = "worldtree/digest"

	stateReady       = "Ready"
	stateReserved    = "Reserved"
	stateAllocated   = "Allocated"
	stateUnAllocated = "UnAllocated"
	stateContention  = "Contention"
	stateUnhealthy   = "Unhealthy"
	stateShutdown    = "Shutdown"
	stateError       = "Error"
)

type resource struct{ group, plural, kind string }

func (r resource) apiVersion() string { return r.group + "/v1" }

var (
	fleets      = resource{"agones.dev", "fleets", "Fleet"}
	gameServers = resource{"agones.dev", "gameservers", "GameServer"}
	autoscalers = resource{"autoscaling.agones.dev", "fleetautoscalers", "FleetAutoscaler"}
	allocations = resource{"allocation.agones.dev", "gameserverallocations", "GameServerAllocation"}
	nodes       = resource{"", "nodes", "Node"}
)

type metadata struct {
	Name              string            `json:"name,omitempty"`
	UID               string            `json:"uid,omitempty"`
	ResourceVersion   string            `json:"resourceVersion,omitempty"`
	DeletionTimestamp string            `json:"deletionTimestamp,omitempty"`
	Labels            map[string]string `json:"labels,omitempty"`
	Annotations       map[string]string `json:"annotations,omitempty"`
}

// manifest is an object as it is sent.
type manifest struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Metadata   metadata `json:"metadata,omitzero"`
	Spec       any      `json:"spec"`
}

type fleet struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		Replicas int `json:"replicas"`
		Template struct {
			Spec struct {
				Ports []serverPort `json:"ports"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
	Status struct {
		ReadyReplicas     int `json:"readyReplicas"`
		AllocatedReplicas int `json:"allocatedReplicas"`
	} `json:"status"`
}

// fleetSpec leaves replicas to the autoscaler. Template is a serverTemplate under the build's overlay.
type fleetSpec struct {
	Template any `json:"template"`
}

type serverTemplate struct {
	Metadata metadata   `json:"metadata,omitzero"`
	Spec     serverSpec `json:"spec"`
}

type serverSpec struct {
	Container string       `json:"container"`
	Ports     []serverPort `json:"ports,omitempty"`
	Health    serverHealth `json:"health"`
	Template  struct {
		Spec podSpec `json:"spec"`
	} `json:"template"`
}

type serverPort struct {
	Name          string `json:"name"`
	PortPolicy    string `json:"portPolicy"`
	ContainerPort int    `json:"containerPort,omitempty"`
	Protocol      string `json:"protocol"`
	Container     string `json:"container,omitempty"`
}

// passthrough reports whether the game listens on the number that Agones picks on the node.
func (p serverPort) passthrough() bool { return p.PortPolicy == "Passthrough" }

type serverHealth struct {
	Disabled            bool `json:"disabled"`
	InitialDelaySeconds int  `json:"initialDelaySeconds"`
	PeriodSeconds       int  `json:"periodSeconds"`
	FailureThreshold    int  `json:"failureThreshold"`
}

type podSpec struct {
	Containers       []podContainer    `json:"containers"`
	NodeSelector     map[string]string `json:"nodeSelector,omitempty"`
	Tolerations      any               `json:"tolerations,omitempty"`
	ImagePullSecrets []named           `json:"imagePullSecrets,omitempty"`
	InitContainers   []podContainer    `json:"initContainers,omitempty"`
	Volumes          []volume          `json:"volumes,omitempty"`

	TerminationGracePeriodSeconds int `json:"terminationGracePeriodSeconds,omitempty"`
}

type podContainer struct {
	Name            string        `json:"name"`
	Image           string        `json:"image"`
	Env             []variable    `json:"env,omitempty"`
	Resources       any           `json:"resources,omitempty"`
	Command         []string      `json:"command,omitempty"`
	WorkingDir      string        `json:"workingDir,omitempty"`
	VolumeMounts    []volumeMount `json:"volumeMounts,omitempty"`
	SecurityContext any           `json:"securityContext,omitempty"`
}

type volume struct {
	Name     string   `json:"name"`
	EmptyDir struct{} `json:"emptyDir"`
}

type volumeMount struct {
	Name      string `json:"name"`
	MountPath string `json:"mountPath"`
}

type named struct {
	Name string `json:"name"`
}

type variable struct {
	Name  string          `json:"name"`
	Value string          `json:"value,omitempty"`
	From  *variableSource `json:"valueFrom,omitempty"`
}

type variableSource struct {
	Secret secretKey `json:"secretKeyRef"`
}

type secretKey struct {
	Name string `json:"name"`
	Key  string `json:"key"`
}

type autoscalerSpec struct {
	FleetName string `json:"fleetName"`
	Policy    struct {
		Type   string `json:"type"`
		Buffer struct {
			BufferSize  int `json:"bufferSize"`
			MaxReplicas int `json:"maxReplicas"`
		} `json:"buffer"`
	} `json:"policy"`
	Sync struct {
		Type          string `json:"type"`
		FixedInterval struct {
			Seconds int `json:"seconds"`
		} `json:"fixedInterval"`
	} `json:"sync"`
}

type allocationSpec struct {
	Selectors []selector `json:"selectors"`
	Metadata  metadata   `json:"metadata"`
}

type selector struct {
	MatchLabels map[string]string `json:"matchLabels"`
}

// gameServer also reads the reply to an allocation.
type gameServer struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		Template struct {
			Spec struct {
				Tolerations []toleration `json:"tolerations"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
	Status serverStatus `json:"status"`
}

type serverStatus struct {
	State          string        `json:"state"`
	GameServerName string        `json:"gameServerName"`
	NodeName       string        `json:"nodeName"`
	Address        string        `json:"address"`
	Addresses      []nodeAddress `json:"addresses"`
	Ports          []struct {
		Name string `json:"name"`
		Port int    `json:"port"`
	} `json:"ports"`
}

type nodeAddress struct {
	Type    string `json:"type"`
	Address string `json:"address"`
}

// host is Agones's choice of address, but for a node's internal name. Agones prefers that to the
// internal IP, though often only the cluster's own network resolves it.
func (s serverStatus) host() string {
	ip := slices.IndexFunc(s.Addresses, func(a nodeAddress) bool { return a.Type == "InternalIP" })
	has := func(kind string) bool { return slices.Contains(s.Addresses, nodeAddress{kind, s.Address}) }
	if ip >= 0 && has("InternalDNS") && !has("ExternalDNS") {
		return s.Addresses[ip].Address
	}
	return s.Address
}

// portJoiner is between the names of a build's ports that are one port to Agones. No name has it.
const portJoiner = "+"

// ports has the build's names. It joins again the NAME-tcp and NAME-udp into which Agones splits a TCPUDP port.
func (s serverStatus) ports() map[string]int {
	ports := map[string]int{}
	for _, p := range s.Ports {
		ports[p.Name] = p.Port
	}
	for _, p := range s.Ports {
		if name, ok := strings.CutSuffix(p.Name, "-tcp"); ok && ports[name+"-udp"] == p.Port {
			delete(ports, name+"-tcp")
			delete(ports, name+"-udp")
			ports[name] = p.Port
		}
	}
	byName := map[string]int{}
	for names, port := range ports {
		for name := range strings.SplitSeq(names, portJoiner) {
			byName[name] = port
		}
	}
	return byName
}

// exit is empty while the server may be running. A wrapper uploads its folder after its server is deleted, and an
// exit would fail its instance and so refuse that upload. If its node is lost instead, its link times out.
func (s gameServer) exit() string {
	switch {
	case s.finished():
		return "GameServer " + s.Metadata.Name + " is in state " + s.Status.State
	case s.Metadata.DeletionTimestamp != "" && s.Metadata.Labels[labelWrapped] == "":
		return s.deletedExit()
	}
	return ""
}

func (s gameServer) deletedExit() string { return "GameServer " + s.Metadata.Name + " was deleted" }

func (s gameServer) finished() bool {
	return slices.Contains([]string{stateUnhealthy, stateShutdown, stateError}, s.Status.State)
}

// booting reports whether the server is on its way to Ready.
func (s gameServer) booting() bool {
	return !s.finished() && s.Metadata.DeletionTimestamp == "" &&
		!slices.Contains([]string{stateReady, stateReserved, stateAllocated}, s.Status.State)
}

func (s gameServer) inUse() bool {
	return s.Status.State == stateAllocated && s.Metadata.DeletionTimestamp == ""
}

func (s gameServer) ready() bool {
	return s.Status.State == stateReady && s.Metadata.DeletionTimestamp == ""
}

// release is the servers of one Fleet at one revision.
type release struct{ fleet, revision string }

func (s gameServer) release() release {
	return release{s.Metadata.Labels[labelFleet], s.Metadata.Labels[labelRevision]}
}
