package agones

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/worldtree/worldtree/providers"
)

// Kubernetes opens an emptyDir to every user, so the two images need not run as the same one.
var (
	wrapperMount = volumeMount{Name: "worldtree", MountPath: "/worldtree"}
	dataMount    = volumeMount{Name: "worldtree-data", MountPath: "/worldtree-data"}
)

// wrappedGraceSeconds is how long a deleted Pod has to stop its game and upload the folder, which goes with the Pod.
const wrappedGraceSeconds = 600

// wrappedTemplate runs the game's own image under the wrapper, which an init container copies from wrapperImage.
func wrappedTemplate(b providers.Build, wrapperImage string) serverTemplate {
	outer := b.Wrapped()
	outer.Env[providers.KeyFolders] = dataMount.MountPath + "/folders"
	// The build's health is between the game and the wrapper, and Agones hears only from the wrapper. That is silent
	// while a spare's game loads, so the build may lengthen the first wait.
	outer.Health = nil
	t := template(outer)
	t.Spec.Health.InitialDelaySeconds = max(t.Spec.Health.InitialDelaySeconds, seconds(*b.HealthCheck().InitialDelay))
	t.Metadata.Labels = map[string]string{labelWrapped: "true"}
	t.Spec.Ports = serverPorts(publishedPorts(b))

	executable := wrapperMount.MountPath + "/worldtree"
	pod := &t.Spec.Template.Spec
	game := &pod.Containers[0]
	game.Command, game.VolumeMounts = []string{executable, "wrap"}, []volumeMount{wrapperMount, dataMount}
	pod.InitContainers = []podContainer{{
		Name: "worldtree", Image: wrapperImage,
		Command:      []string{"worldtree", "wrap", "--install", executable},
		VolumeMounts: []volumeMount{wrapperMount},
		// The game's resources add nothing to what the Pod requests, and keep its quality-of-service class.
		Resources: game.Resources,
		SecurityContext: map[string]any{
			"allowPrivilegeEscalation": false,
			"readOnlyRootFilesystem":   true,
			"capabilities":             map[string][]string{"drop": {"ALL"}},
		},
	}}
	pod.Volumes = []volume{{Name: wrapperMount.Name}, {Name: dataMount.Name}}
	pod.TerminationGracePeriodSeconds = wrappedGraceSeconds
	return t
}

// publishedPorts are those of a wrapped build that the node opens: all but RCON, and one for each number, since
// Agones would give two ports two numbers. A port that stands for several has their names, joined by portJoiner.
func publishedPorts(b providers.Build) map[string]providers.Port {
	rcon := b.Ports[b.Wrap.Console.RCON].Number
	names, protocols := map[int][]string{}, map[int]string{}
	for _, name := range slices.Sorted(maps.Keys(b.Ports)) {
		number, protocol := b.Ports[name].Number, b.Ports[name].Protocol
		if number == rcon {
			// A Source server takes players by UDP on the number of its RCON port.
			protocol = strings.TrimPrefix(protocol, "tcp")
		}
		if protocol == "" {
			continue
		}
		if cmp.Or(protocols[number], protocol) != protocol {
			protocol = "tcpudp"
		}
		names[number], protocols[number] = append(names[number], name), protocol
	}
	published := map[string]providers.Port{}
	for number, protocol := range protocols {
		published[strings.Join(names[number], portJoiner)] = providers.Port{Number: number, Protocol: protocol}
	}
	return published
}
