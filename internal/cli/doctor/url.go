package doctor

import (
	"context"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/sdk/go/client"
)

// url judges whether game servers can reach the manager. Only one of them could prove it.
func (f *findings) url(ctx context.Context, text string, configured []config.Provider) {
	const (
		subject = "WORLDTREE_URL"
		remedy  = "set it to where game servers reach the manager, such as http://worldtree.worldtree.svc:7400, " +
			"and give serve --listen :7400"
	)
	inPods := slices.ContainsFunc(configured, func(p config.Provider) bool { return p.Kind == config.KindAgones })
	u, err := url.Parse(text)
	switch {
	case text == "" && inPods:
		f.fault(subject, "is not set, so game servers would look for the manager in their own Pod", remedy)
	case text == "":
		f.ok(subject, "is not set, so games are given the listen address, which serves those on this machine")
	case err != nil || client.CheckURL(text) != nil:
		f.fault(subject, "is not an http or https URL", remedy)
	case net.ParseIP(u.Hostname()).IsUnspecified():
		f.fault(subject, u.Hostname()+" is an address to listen on, not one to connect to", remedy)
	case inPods && loopback(u.Hostname()):
		f.fault(subject, u.Hostname()+" leads a game server in a Pod to itself", remedy)
	default:
		if err := client.New(text, "").Healthy(ctx); err != nil {
			f.warn(subject, u.Host+" does not answer /healthz from here",
				"start serve, and check its --listen and the URL's port and path; "+
					"a name that only the cluster knows needs doctor run inside it")
		} else {
			f.ok(subject, "%s answers /healthz from here", u.Host)
		}
	}
}

func loopback(host string) bool {
	return net.ParseIP(host).IsLoopback() ||
		strings.HasSuffix("."+strings.TrimSuffix(strings.ToLower(host), "."), ".localhost")
}
