package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/netip"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// The kinds of provider.
const (
	// KindProcess runs games on the manager's machine.
	KindProcess = "process"
	// KindAgones runs games in one namespace of a Kubernetes cluster.
	KindAgones = "agones"
	// KindRegistry uses game servers that somebody else starts, and that register themselves.
	KindRegistry = "registry"
	// KindHosts runs games on machines that run `worldtree host`.
	KindHosts = "hosts"
	// KindCustom runs games by a driver that the binary's main gave to worldtree.Main.
	KindCustom = "custom"
)

// Provider is one entry under `providers`. Each kind's own keys are an embedded struct
// with a `kind` tag, and are accepted only in an entry of that kind.
type Provider struct {
	Name   string `json:"name"`
	Kind   string `json:"kind"`
	Region string `json:"region,omitempty"`
	// PingURL is what clients time, to learn how far they are from Region.
	PingURL string `json:"ping_url,omitempty"`

	Process  `kind:"process"`
	Agones   `kind:"agones"`
	Registry `kind:"registry"`
	Hosts    `kind:"hosts"`
	Custom   `kind:"custom"`
}

// Custom holds the keys of the custom kind.
type Custom struct {
	// Driver is the name of one that was built into the binary.
	Driver string `json:"driver,omitempty"`
	// Options is a mapping of the driver's own keys.
	Options json.RawMessage `json:"options,omitempty"`
}

// Registry holds the keys of the registry kind.
type Registry struct {
	// CallbackNetworks are where callbacks may go, each as netip.ParsePrefix reads it.
	CallbackNetworks []string `json:"callback_networks,omitempty"`
}

// Hosts holds the keys of the hosts kind.
type Hosts struct {
	// HostTimeout is how long a host may be silent before its instances have failed.
	HostTimeout wire.Duration `json:"host_timeout,omitempty"`
}

// DefaultHostTimeout is the host_timeout of an entry that gives none.
const DefaultHostTimeout = wire.Duration(15 * time.Second)

// Process holds the keys of the process kind.
type Process struct {
	// Dir holds the provider's state and the games' logs. Default "run".
	Dir string `json:"dir,omitempty"`
	// Host is where players reach this machine. An IPv6 address has no brackets. Default 127.0.0.1.
	Host string `json:"host,omitempty"`
	// Bind is the IP address that games listen on. By default that is loopback if host is, and otherwise every address.
	Bind string `json:"bind,omitempty"`
	// Ports are given to games. Default 7500-7999.
	Ports PortRange `json:"ports,omitzero"`
	// JSONLogs also writes each game's output as JSON lines, with its ids.
	JSONLogs bool `json:"json_logs,omitempty"`
	// FolderCache is how much the folders of wrapped worlds may take before saved ones are removed. Default 20GiB.
	FolderCache Size `json:"folder_cache,omitempty"`
}

// Agones holds the keys of the agones kind.
type Agones struct {
	// Namespace holds the Fleets and game servers. Default "default".
	Namespace string `json:"namespace,omitempty"`
	// Kubeconfig is a file. With none, the Pod's service account is used.
	Kubeconfig string `json:"kubeconfig,omitempty"`
	// Context names one of the kubeconfig's, in place of its current one.
	Context string `json:"context,omitempty"`
	// WrapperImage is an image of worldtree, from which the Pods of wrapped builds copy the wrapper.
	WrapperImage string `json:"wrapper_image,omitempty"`
}

// PortRange is the ports from Low to High inclusive, written as "7500-7999".
type PortRange struct{ Low, High int }

// MarshalText implements encoding.TextMarshaler.
func (p PortRange) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%d-%d", p.Low, p.High), nil
}

// UnmarshalText implements encoding.TextUnmarshaler. One number is a range of one.
func (p *PortRange) UnmarshalText(text []byte) error {
	first, last, found := strings.Cut(string(text), "-")
	if !found {
		last = first
	}
	low, lowErr := strconv.Atoi(strings.TrimSpace(first))
	high, highErr := strconv.Atoi(strings.TrimSpace(last))
	if lowErr != nil || highErr != nil || low < 1 || low > high || high > 65535 {
		return fmt.Errorf("%.40q is not a range of ports; "+
			"write the lowest and the highest, from 1 to 65535, such as 7500-7999", text)
	}
	*p = PortRange{Low: low, High: high}
	return nil
}

var hostName = regexp.MustCompile(`^[A-Za-z0-9_]([A-Za-z0-9_.-]{0,252})$`)

func checkProviders(r *report, list []Provider, folder string) {
	if len(list) == 0 {
		r.add("providers", "lists none, so no game could run; "+
			"add one, such as providers: [{name: local, kind: process}]")
	}
	names, dirs, clusters := firstSeen{}, firstSeen{}, map[Agones]string{}
	for i := range list {
		p, path := &list[i], item("providers", i)
		r.checkName(path+".name", p.Name, plainName)
		r.unique(names, path+".name", p.Name)
		r.refusal(path, world.CheckText("region", p.Region, world.MaxName))
		if p.PingURL != "" {
			checkPingURL(r, path, p)
		}
		p.Kind = foldKey(p.Kind)
		// Two that share a folder or a namespace would each stop the other's containers as unknown.
		switch p.Kind {
		case KindProcess:
			p.Process.complete(r, path, folder)
			r.unique(dirs, path+".dir", filepath.Clean(p.Dir))
		case KindAgones:
			p.Agones.complete(r, path, folder)
			cluster := Agones{Namespace: p.Namespace, Kubeconfig: p.Kubeconfig, Context: p.Context}
			if first, ok := clusters[cluster]; ok {
				r.add(path+".namespace", "%.70q of this cluster is already used on line %d; "+
					"give each its own namespace, kubeconfig or context", p.Namespace, r.line(first))
			}
			clusters[cluster] = path
		case KindRegistry:
			for i := range p.CallbackNetworks {
				checkNetwork(r, item(path+".callback_networks", i), &p.CallbackNetworks[i])
			}
		case KindHosts:
			if !r.given(path + ".host_timeout") {
				p.HostTimeout = DefaultHostTimeout
			} else if p.HostTimeout.Std() < minLinkTimeout {
				r.add(path+".host_timeout", "must be at least %s", minLinkTimeout)
			}
		case KindCustom:
			r.refusal(path, world.CheckRequired("driver", p.Driver, world.MaxName))
			checkShape(r, path+".options", p.Options, "{", "a mapping of the driver's own keys")
		}
	}
}

func checkPingURL(r *report, path string, p *Provider) {
	if u := checkWebURL(r, path, "ping_url", p.PingURL); u != nil && u.User != nil {
		r.add(path+".ping_url", "holds a user or a password, and every player is shown it; remove them")
	} else if p.Region == "" {
		r.add(path+".ping_url", "is the address of a region, and this provider has none; "+
			"give it a region, or remove ping_url")
	}
}

func (p *Process) complete(r *report, path, folder string) {
	p.Ports = cmp.Or(p.Ports, PortRange{Low: 7500, High: 7999})
	p.FolderCache = cmp.Or(p.FolderCache, providers.DefaultFolderCache)
	p.Dir = locate(r, path, "dir", cmp.Or(p.Dir, "run"), folder)

	p.Host = cmp.Or(strings.Trim(p.Host, "[]"), "127.0.0.1")
	switch addr, err := netip.ParseAddr(p.Host); {
	case err == nil && addr.IsUnspecified():
		r.add(path+".host", "is what players connect to, so it cannot be %s; "+
			"give this machine's address or name, and say with bind where games listen", p.Host)
	case err != nil && !hostName.MatchString(p.Host):
		r.add(path+".host", "is not a host; write an address or a name with no scheme or port, such as 203.0.113.7")
	}
	if _, err := netip.ParseAddr(p.Bind); err != nil && p.Bind != "" {
		r.add(path+".bind", "is not an IP address; "+
			"write one with no brackets or port, such as 0.0.0.0 for every address")
	}
}

func (a *Agones) complete(r *report, path, folder string) {
	a.Namespace = cmp.Or(a.Namespace, world.DefaultNamespace)
	r.checkName(path+".namespace", a.Namespace, dnsName)
	r.refusal(path, world.CheckText("context", a.Context, maxPath))
	r.refusal(path, world.CheckText("wrapper_image", a.WrapperImage, maxURL))
	if a.Kubeconfig != "" {
		a.Kubeconfig = filepath.Clean(locate(r, path, "kubeconfig", a.Kubeconfig, folder))
	}
}

const maxPath = 4096

// locate takes a relative file name from folder.
func locate(r *report, path, key, name, folder string) string {
	r.refusal(path, world.CheckText(key, name, maxPath))
	if strings.HasPrefix(name, "~") {
		r.add(child(path, key), "starts with ~, which only a shell expands; write the full path")
	}
	if folder != "" && !filepath.IsAbs(name) {
		return filepath.Join(folder, name)
	}
	return name
}
