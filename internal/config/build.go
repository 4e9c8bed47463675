package config

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	maxPorts      = 100
	maxPacked     = 1000
	maxContainers = 10_000
	maxURL        = 2000
)

var (
	envName        = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.-]*$`)
	urlPlaceholder = regexp.MustCompile(`\{[^{}]*\}?|\}`)
)

func completeBuild(r *report, path string, b *providers.Build) {
	r.checkName(path+".name", b.Name, dnsName)
	r.refusal(path, world.CheckText("image", b.Image, maxURL))
	r.refusal(path, world.CheckText("version", b.Version, world.MaxName))
	r.refusal(path, world.CheckText("dir", b.Dir, maxPath))
	b.SDK = r.oneOf(path+".sdk", cmp.Or(b.SDK, providers.SDKNone), providers.SDKNone, providers.SDKAgones)
	r.between(path+".warm", b.Warm, 0, maxContainers)
	if b.Warm > 0 && b.SDK == providers.SDKNone && b.Wrap == nil {
		r.add(path+".warm", "needs sdk: agones or wrap, since a spare starts before its assignment is known; "+
			"set one, or remove warm")
	}
	if !r.given(path + ".instances_per_container") {
		b.InstancesPerContainer = 1
	}
	r.between(path+".instances_per_container", b.InstancesPerContainer, 1, maxContainers)
	checkEnv(r, path+".env", b.Env)
	checkArchive(r, path+".archive", b)
	completeRegistry(r, path, b)
	ports := checkPorts(r, path+".ports", b.Ports)
	completeWrap(r, path, b)
	completeBuildGateway(r, path+".gateway", b)
	checkPacking(r, path, b)
	checkHealth(r, path+".health", b)
	checkFleet(r, path+".agones", b)
	checkCommand(r, path+".command", b)
	checkTemplates(r, path, b, ports)
	completeURL(r, path+".url", b, ports)
	checkLaunch(r, path, b, ports)
	checkWrappedSize(r, path+".wrap", b)
}

func checkEnv(r *report, path string, env map[string]string) {
	reserved := wire.Assignment{}.Values()
	for _, name := range sortedKeys(env) {
		at := child(path, shown(name))
		if _, taken := reserved[strings.ToUpper(name)]; taken {
			r.add(at, "is set by worldtree for each instance; remove it")
		} else if !envName.MatchString(name) {
			r.add(at, "is not the name of a variable; write NAME: value, with letters, digits and _ in the name")
		} else if strings.ContainsRune(env[name], 0) {
			r.add(at, "holds a NUL character; remove it")
		}
	}
}

// checkPorts returns the placeholders of the ports, or nil if they are at fault.
func checkPorts(r *report, path string, ports map[string]providers.Port) (placeholders []string) {
	if len(ports) == 0 {
		r.add(path, "is missing; name the ports that players connect to, such as ports: {game: 7777/udp}")
	} else if len(ports) > maxPorts {
		r.add(path, "has %d entries; the limit is %d", len(ports), maxPorts)
	}
	if r.faulty[path] {
		return nil
	}
	variables := firstSeen{}
	for _, name := range sortedKeys(ports) {
		at := child(path, shown(name))
		r.checkName(at, name, portName)
		r.unique(variables, at, strings.ReplaceAll(name, "-", "_"))
		placeholders = append(placeholders, "{port."+name+"}")
	}
	return placeholders
}

// mainPort names the only port, or else the one called game. It is empty if there is neither.
func mainPort(ports map[string]providers.Port) string {
	for name := range ports {
		if len(ports) == 1 || name == "game" {
			return name
		}
	}
	return ""
}

// checkPacking looks at the ports that a container's further instances are given.
func checkPacking(r *report, path string, b *providers.Build) {
	if b.InstancesPerContainer <= 1 || r.faulty[path+".ports"] {
		return
	}
	if total := len(b.Ports) * b.InstancesPerContainer; total > maxPacked {
		r.add(path+".instances_per_container", "would give a container %d ports, and the limit is %d; "+
			"lower it, or name fewer ports", total, maxPacked)
		return
	}
	// A port also becomes a variable, in which - and _ are one.
	own := map[string]string{}
	for name := range b.Ports {
		own[strings.ReplaceAll(name, "_", "-")] = name
	}
	for _, name := range sortedKeys(b.Ports) {
		for slot := 1; slot < b.InstancesPerContainer; slot++ {
			if taken, ok := own[strings.ReplaceAll(providers.SlotPort(name, slot), "_", "-")]; ok {
				r.add(child(path+".ports", shown(taken)),
					"is also the name of port %.70q of a container's instance %d; rename it", name, slot+1)
			}
		}
	}
}

func checkCommand(r *report, path string, b *providers.Build) {
	if len(b.Command) == 0 && b.Image == "" && b.Registry == nil && (b.Agones == nil || b.Agones.Fleet == "") {
		r.add(path, "is missing; "+
			"give the program and its arguments, such as command: [./server, --headless], or an image, or registry: {}")
	}
	for i, arg := range b.Command {
		if i == 0 && strings.TrimSpace(arg) == "" {
			r.add(item(path, i), "is empty; give the program to run")
		}
		if strings.ContainsRune(arg, 0) {
			r.add(item(path, i), "holds a NUL character; remove it")
		}
	}
}

func completeURL(r *report, path string, b *providers.Build, ports []string) {
	switch {
	case ports == nil:
	case b.URL != "":
		r.refusal(parent(path), world.CheckText("url", b.URL, maxURL))
		checkPlaceholders(r, path, b.URL, ports)
	case mainPort(b.Ports) != "":
		b.URL = "{host}:{port." + mainPort(b.Ports) + "}"
	default:
		r.add(path, `is missing, and no port is named game; `+
			`say which one players connect to, such as url: "{host}:%s"`, ports[0])
	}
}

// checkPlaceholders lets a URL have the host's placeholders and the given others.
func checkPlaceholders(r *report, path, url string, others []string) {
	known := append([]string{"{host}", "{host.label}"}, others...)
	for _, placeholder := range urlPlaceholder.FindAllString(url, -1) {
		if !slices.Contains(known, placeholder) {
			r.add(path, "has the unknown placeholder %.80q; %s", placeholder, r.suggest(placeholder, known))
			return
		}
	}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
