package agones

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	gameContainer = "game"
	defaultMax    = 100
	syncSeconds   = 2
)

// FleetName names the Fleet and the FleetAutoscaler that an installation keeps for a build.
// The suffix lets installations share a namespace, and the length leaves room for those of Agones.
func FleetName(installation, build string) string {
	sum := sha256.Sum256([]byte(installation + "/" + build))
	return fmt.Sprintf("%s-%x", strings.TrimRight(build[:min(len(build), 40)], "-."), sum[:4])
}

func settings(b providers.Build) providers.Fleet { return *cmp.Or(b.Agones, &providers.Fleet{}) }

func studioFleet(b providers.Build) string { return settings(b).Fleet }

func (p *Provider) fleetName(b providers.Build) string {
	return cmp.Or(studioFleet(b), FleetName(p.installation, b.Name))
}

func (p *Provider) labels(b providers.Build) map[string]string {
	return map[string]string{labelInstallation: p.installation, labelRevision: strconv.Itoa(b.Revision)}
}

func (p *Provider) manifest(r resource, b providers.Build, spec any) manifest {
	encoded, _ := json.Marshal([]any{b.Revision, spec}) // it holds only plain values
	return manifest{APIVersion: r.apiVersion(), Kind: r.kind, Spec: spec, Metadata: metadata{
		Name: p.fleetName(b), Labels: p.labels(b),
		Annotations: map[string]string{annotationDigest: fmt.Sprintf("%.8x", sha256.Sum256(encoded))},
	}}
}

func (p *Provider) autoscaler(b providers.Build) manifest {
	buffer := max(b.Warm, 1)
	most := cmp.Or(settings(b).Max, max(defaultMax, buffer))
	spec := autoscalerSpec{FleetName: p.fleetName(b)}
	spec.Policy.Type, spec.Policy.Buffer.BufferSize, spec.Policy.Buffer.MaxReplicas = "Buffer", min(buffer, most), most
	spec.Sync.Type, spec.Sync.FixedInterval.Seconds = "FixedInterval", syncSeconds
	return p.manifest(autoscalers, b, spec)
}

func (p *Provider) fleet(b providers.Build) (manifest, error) {
	over := overlayOf(b)
	b, err := over.listening(b)
	if err != nil {
		return manifest{}, err
	}
	base, err := p.baseTemplate(b)
	if err != nil {
		return manifest{}, err
	}
	game := &base.Spec.Template.Spec.Containers[0]
	name, guessed := over.gameName(b.Image)
	base.Spec.Container, game.Name = name, name

	// The labels go on last, so that an overlay cannot remove what allocations select by.
	layers := []any{base, settings(b).Template, map[string]metadata{"metadata": {Labels: p.labels(b)}}}
	if guessed {
		layers = append(layers, programOf(*game))
	}
	var plain []map[string]any
	encoded, err := json.Marshal(layers)
	if err == nil {
		err = json.Unmarshal(encoded, &plain)
	}
	if err != nil {
		return manifest{}, badBuild("agones.template is not a mapping",
			"write it as a Fleet's spec.template, with the keys metadata and spec")
	}
	var merged any = plain[0]
	for _, layer := range plain[1:] {
		merged = merge(merged, layer)
	}
	quoteQuantities(merged, "", "")
	return p.manifest(fleets, b, fleetSpec{Template: merged}), nil
}

// programOf is a layer that restores the build's image, and its wrapper.
// A copied template's tag would outlast each rollout.
func programOf(game podContainer) any {
	program := map[string]any{"name": game.Name, "image": game.Image}
	if game.Command != nil {
		program["command"], program["args"] = game.Command, nil
	}
	pod := map[string]any{"spec": map[string]any{"containers": []any{program}}}
	return map[string]any{"spec": map[string]any{"template": pod}}
}

// quoteQuantities turns `cpu: 2` into text. A Pod takes either, but a Fleet's schema takes only text.
func quoteQuantities(value any, above, key string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			quoteQuantities(item, "", "")
		}
	case map[string]any:
		for name, inner := range value {
			if number, ok := inner.(float64); ok && above == "resources" && (key == "requests" || key == "limits") {
				value[name] = strconv.FormatFloat(number, 'f', -1, 64)
			}
			quoteQuantities(inner, key, name)
		}
	}
}

// baseTemplate is what the build's overlay is laid on.
func (p *Provider) baseTemplate(b providers.Build) (serverTemplate, error) {
	switch {
	case b.Wrap != nil && p.wrapperImage == "":
		return serverTemplate{}, &refusal{
			"the build has wrap, and the provider has no wrapper_image",
			"set the provider's wrapper_image in worldtree.yaml to an image of worldtree, such as the manager's own",
		}
	case b.Wrap != nil:
		return wrappedTemplate(b, p.wrapperImage), nil
	case b.Dir != "" && !path.IsAbs(b.Dir):
		return serverTemplate{}, badBuild(
			fmt.Sprintf("the build's dir %.80q is relative, which a container's working folder cannot be", b.Dir),
			"give its full path in the image, or remove dir",
		)
	}
	b.Env = filledEnv(b)
	return template(b), nil
}

// filledEnv is the env of a game that has no wrapper to fill its placeholders.
func filledEnv(b providers.Build) map[string]string {
	values := map[string]string{"bind": "0.0.0.0"}
	for name, port := range b.Ports {
		values["port."+name] = strconv.Itoa(port.Number)
	}
	env := map[string]string{}
	for name, value := range b.Env {
		env[name] = providers.Fill(value, values)
	}
	return env
}

func serverPorts(ports map[string]providers.Port) (list []serverPort) {
	for _, name := range slices.Sorted(maps.Keys(ports)) {
		list = append(list, serverPort{
			Name: name, PortPolicy: "Dynamic",
			ContainerPort: ports[name].Number, Protocol: strings.ToUpper(ports[name].Protocol),
		})
	}
	return list
}

// gameSecrets is the Secret, in the games' namespace, that has a key for each {secret.NAME}, in capitals.
const gameSecrets = "worldtree-game-secrets"

// variables has Kubernetes fill the secrets in, but for those of a wrapper, which does that itself.
func variables(env map[string]string, secrets []string) (list []variable) {
	references := map[string]string{}
	for _, name := range secrets {
		from := &variableSource{secretKey{gameSecrets, strings.ToUpper(name)}}
		list = append(list, variable{Name: providers.SecretVariable(name), From: from})
		references["secret."+name] = "$(" + providers.SecretVariable(name) + ")"
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		value := strings.ReplaceAll(env[name], "$", "$$") // Kubernetes would expand $(NAME) and halve $$
		if name != providers.KeyWrap {
			value = providers.Fill(value, references)
		}
		list = append(list, variable{Name: name, Value: value})
	}
	return list
}

func template(b providers.Build) serverTemplate {
	health, own := b.HealthCheck(), settings(b)
	spec := serverSpec{Container: gameContainer, Ports: serverPorts(b.Ports), Health: serverHealth{
		Disabled: health.Disabled, FailureThreshold: health.FailureThreshold,
		InitialDelaySeconds: seconds(*health.InitialDelay), PeriodSeconds: seconds(health.Period),
	}}
	env := map[string]string{}
	maps.Copy(env, b.Env)
	for name, port := range b.Ports {
		if port.Number != 0 {
			env[providers.PortVariable(name)] = strconv.Itoa(port.Number)
		} else {
			env[providers.PortVariable(name)] = wire.PortPassthrough
		}
	}

	game := podContainer{Name: gameContainer, Image: b.Image, WorkingDir: b.Dir, Resources: raw(own.Resources)}
	game.Env = variables(env, b.SecretNames())
	pod := podSpec{Containers: []podContainer{game}, NodeSelector: own.NodeSelector, Tolerations: raw(own.Tolerations)}
	for _, name := range own.PullSecrets {
		pod.ImagePullSecrets = append(pod.ImagePullSecrets, named{Name: name})
	}
	spec.Template.Spec = pod
	return serverTemplate{Spec: spec}
}

func seconds(d wire.Duration) int { return int(math.Ceil(time.Duration(d).Seconds())) }

func raw(value json.RawMessage) any {
	if len(value) == 0 {
		return nil
	}
	return value
}

// merge lays over on base. Mappings merge by key, and null removes one.
// Lists whose items all have names merge by name. Anything else replaces what was there.
func merge(base, over any) any {
	switch over := over.(type) {
	case map[string]any:
		merged, _ := base.(map[string]any)
		if merged == nil {
			merged = map[string]any{}
		}
		for key, value := range over {
			merged[key] = merge(merged[key], value)
			if value == nil {
				delete(merged, key)
			}
		}
		return merged
	case []any:
		merged, _ := base.([]any)
		unnamed := func(item any) bool { return nameOf(item) == "" }
		if len(merged) == 0 || len(over) == 0 || slices.ContainsFunc(slices.Concat(merged, over), unnamed) {
			return over
		}
		for _, item := range over {
			if at := slices.IndexFunc(merged, func(other any) bool { return nameOf(other) == nameOf(item) }); at >= 0 {
				merged[at] = merge(merged[at], item)
			} else {
				merged = append(merged, item)
			}
		}
		return merged
	}
	return over
}

func nameOf(item any) string {
	fields, _ := item.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}
