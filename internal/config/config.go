// Package config reads worldtree.yaml and worlds.yaml.
package config

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Config is a worldtree.yaml: how an installation is run. Parse and Default fill in every default.
type Config struct {
	Providers []Provider `json:"providers,omitempty"`
	Auth      Auth       `json:"auth"`
	// LinkTimeout is how long an instance may be silent before it has failed.
	LinkTimeout wire.Duration `json:"link_timeout"`
	// CORSOrigins are the other sites that may call the API and open its WebSockets.
	CORSOrigins []string `json:"cors_origins,omitempty"`
	// TrustedProxies are the networks whose X-Forwarded-For is believed, each as netip.ParsePrefix reads it.
	TrustedProxies []string  `json:"trusted_proxies,omitempty"`
	Limits         Limits    `json:"limits"`
	Saves          Saves     `json:"saves"`
	Shutdown       Shutdown  `json:"shutdown"`
	Retention      Retention `json:"retention"`
	// MetricsListen is where /metrics is served, if anywhere.
	MetricsListen string    `json:"metrics_listen,omitempty"`
	Webhooks      []Webhook `json:"webhooks,omitempty"`
	// Gateway is needed by the builds that have one.
	Gateway *Gateway `json:"gateway,omitempty"`
}

const minLinkTimeout = 2 * time.Second

// Default returns the defaults. It lists no provider.
func Default() Config {
	return Config{
		LinkTimeout: wire.Duration(time.Minute),
		Saves:       Saves{MaxSize: 256 << 20, MaxFolderSize: 50 << 30, KeepCollections: 10, DeleteAfter: Age(14 * day)},
		Limits:      defaultLimits(),
		Shutdown:    defaultShutdown(),
		Retention:   defaultRetention(),
	}
}

// Load reads a worldtree.yaml. A relative dir or kubeconfig is taken from the file's folder.
func Load(path string) (Config, error) {
	data, err := ReadFile(path)
	if err != nil {
		return Config{}, err
	}
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return Config{}, world.Refuse(wire.Invalid, "%s: %v", path, err)
	}
	return parse(path, data, folder)
}

// Parse reads the content of a worldtree.yaml. Errors call the file name.
func Parse(name string, data []byte) (Config, error) { return parse(name, data, "") }

func parse(name string, data []byte, folder string) (Config, error) {
	c, r := Default(), newReport(name)
	if decode(r, data, &c) {
		checkProviders(r, c.Providers, folder)
		if c.LinkTimeout.Std() < minLinkTimeout {
			r.add("link_timeout", "must be at least %s", minLinkTimeout)
		}
		for i := range c.CORSOrigins {
			checkOrigin(r, item("cors_origins", i), &c.CORSOrigins[i])
		}
		for i := range c.TrustedProxies {
			checkNetwork(r, item("trusted_proxies", i), &c.TrustedProxies[i])
		}
		c.Auth.check(r)
		checkMetricsListen(r, c.MetricsListen)
		checkWebhooks(r, c.Webhooks)
		if c.Gateway != nil {
			c.Gateway.complete(r)
		}
		c.Limits.check(r)
		c.Shutdown.check(r)
		r.between("saves.keep_collections", c.Saves.KeepCollections, 1, 1_000_000)
	}
	if err := r.err(); err != nil {
		return Config{}, err
	}
	return c, nil
}

// checkOrigin spells an origin as a browser sends it.
func checkOrigin(r *report, path string, origin *string) {
	if *origin == "*" {
		return
	}
	u, err := url.Parse(strings.ToLower(*origin))
	if err != nil || u.Scheme == "" || u.Host == "" || u.User != nil ||
		cmp.Or(strings.TrimSuffix(u.Path, "/"), u.RawQuery, u.Fragment) != "" {
		r.add(path, `is not an origin; `+
			`write a scheme and a host with no path, such as https://play.example.com, or "*" for any`)
		return
	}
	usualPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	*origin = u.Scheme + "://" + strings.TrimSuffix(u.Host, usualPort)
}

// checkNetwork turns a single address into a network of one.
func checkNetwork(r *report, path string, network *string) {
	if addr, err := netip.ParseAddr(*network); err == nil {
		*network = netip.PrefixFrom(addr, addr.BitLen()).String()
	} else if _, err := netip.ParsePrefix(*network); err != nil {
		r.add(path, "%.60q is not a network; write an address or a range, such as 10.0.0.0/8", *network)
	}
}

func checkMetricsListen(r *report, address string) {
	host, port, _ := net.SplitHostPort(address) // a broken address has no port
	if _, err := strconv.ParseUint(port, 10, 16); address != "" && (err != nil || strings.ContainsAny(host, "/ ")) {
		r.add("metrics_listen", `%.60q is not an address to listen on; `+
			`write one such as 127.0.0.1:9400, or ":9400" for other machines`, address)
	}
}
