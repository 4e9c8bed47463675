package agones

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/worldtree/worldtree/providers"
)

// overlay is what a build's agones.template says that the rest of the Fleet has to follow.
type overlay struct {
	Spec struct {
		Container string
		Ports     []serverPort
		Template  struct {
			Spec struct{ Containers []podContainer }
		}
	}
}

func overlayOf(b providers.Build) (o overlay) {
	_ = json.Unmarshal(settings(b).Template, &o) // the API server reports what is malformed
	return o
}

// gameName names the container that runs the game. A template that was written for a Fleet of the studio's own has
// its own name for it, and a second container beside that one would run the game twice. guessed says that the
// template does not name it.
func (o overlay) gameName(image string) (name string, guessed bool) {
	containers := o.Spec.Template.Spec.Containers
	hasDefault := slices.ContainsFunc(containers, func(c podContainer) bool { return c.Name == gameContainer })
	if o.Spec.Container != "" || hasDefault {
		return cmp.Or(o.Spec.Container, gameContainer), false
	}
	hasGamePorts := slices.ContainsFunc(o.Spec.Ports, func(p serverPort) bool { return p.Container == "" })
	for _, c := range containers {
		// A helper may come from the game's image, but then it has a command of its own, and players do not reach it.
		helper := len(c.Command) > 0 && !hasGamePorts
		if c.Name != "" && (c.Image == "" || repository(c.Image) == repository(image) && !helper) {
			return c.Name, true
		}
	}
	return gameContainer, false
}

// repository is an image's name without its tag and digest.
func repository(image string) string {
	image, _, _ = strings.Cut(image, "@")
	if colon := strings.LastIndex(image, ":"); colon > strings.LastIndex(image, "/") {
		return image[:colon]
	}
	return image
}

// listening returns the build with the numbers that its game listens on once the overlay's ports are laid on it.
// A Passthrough port has the number 0, since Agones picks it for each server.
func (o overlay) listening(b providers.Build) (providers.Build, error) {
	b.Ports = maps.Clone(b.Ports)
	for _, over := range o.Spec.Ports {
		for name := range strings.SplitSeq(over.Name, portJoiner) {
			port, own := b.Ports[name]
			switch {
			case !own:
				continue
			case over.passthrough():
				port.Number = 0
			case over.ContainerPort == 0 || over.ContainerPort == port.Number:
				continue
			case b.InstancesPerContainer > 1:
				return b, badBuild(fmt.Sprintf("agones.template gives port %s another containerPort, "+
					"which further instances in a container would not be told", name),
					"write the number in the build's ports, and remove containerPort")
			default:
				port.Number = over.ContainerPort
			}
			if port.Number == 0 && needsNumber(b, name) {
				return b, badBuild(fmt.Sprintf("port %s is Passthrough, "+
					"so its number is not known in time for wrap or for {port.%s} in env", name, name),
					"remove portPolicy from agones.template, "+
						"or have the game read the number from its GameServer's status")
			}
			b.Ports[name] = port
		}
	}
	return b, checkPolicies(b, o.Spec.Ports)
}

func needsNumber(b providers.Build, port string) bool {
	return b.Wrap != nil || slices.ContainsFunc(slices.Collect(maps.Values(b.Env)), func(value string) bool {
		return strings.Contains(value, "{port."+port+"}")
	})
}

// checkPolicies refuses what providers.Container.Mapped cannot say, which only further instances in a container need.
func checkPolicies(b providers.Build, ports []serverPort) error {
	if n := len(passthroughPorts(b, ports)); b.InstancesPerContainer > 1 && n > 0 && n < len(b.Ports) {
		return badBuild("only some ports are Passthrough, which does not work with instances_per_container",
			"give one portPolicy to all of "+strings.Join(slices.Sorted(maps.Keys(b.Ports)), ", "))
	}
	return nil
}

// passthroughPorts names those of the build's ports on which the game listens at the node's number.
func passthroughPorts(b providers.Build, ports []serverPort) (names []string) {
	for _, port := range ports {
		if _, own := b.Ports[port.Name]; own && port.passthrough() {
			names = append(names, port.Name)
		}
	}
	return names
}
