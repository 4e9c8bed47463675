package doctor

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/providers"
)

// noInstallation stands in for the id that a database gets with its schema.
const noInstallation = "00000000-0000-0000-0000-000000000000"

func (f *findings) providers(ctx context.Context, o Options, configured []config.Provider, found stored) {
	ctx, cancel := context.WithTimeout(ctx, 2*o.Patience)
	defer cancel()
	each, fitting := make([]findings, len(configured)), map[string][]string{}
	allOpened := len(configured) > 0
	var wg sync.WaitGroup
	for i, c := range configured {
		subject := "provider " + c.Name
		if fits := each[i].dialledIn(subject, c); fits != nil {
			for _, b := range found.builds {
				if fits(b) {
					fitting[b.Name] = append(fitting[b.Name], c.Name)
				}
			}
			continue
		}
		if _, err := os.Stat(c.Dir); c.Kind == config.KindProcess && errors.Is(err, fs.ErrNotExist) {
			// Opening it would make the folder, which might then be the wrong user's.
			scratch, err := os.MkdirTemp("", "worldtree-doctor-")
			if err != nil {
				each[i].fault(subject, err.Error(), "make "+c.Dir+", for the user that runs serve")
				allOpened = false
				continue
			}
			defer func() { _ = os.RemoveAll(scratch) }()
			each[i].warn(subject, c.Dir+" does not exist yet, so a temporary folder is checked",
				"see that the user who runs serve may create it")
			c.Dir = scratch
		}
		p, err := o.OpenProvider(c, cmp.Or(found.installation, noInstallation), slog.New(slog.DiscardHandler))
		if err != nil {
			each[i].fault(subject, err.Error(),
				"correct its entry in "+o.Config+"; serve does not start until it opens")
			allOpened = false
			continue
		}
		var builds []providers.Build
		for _, b := range found.builds {
			if p.Fits(b) {
				builds, fitting[b.Name] = append(builds, b.Packed()), append(fitting[b.Name], c.Name)
			}
		}
		wg.Go(func() { each[i].provider(ctx, subject, p, builds) })
	}
	wg.Wait()
	*f = append(*f, slices.Concat(each...)...)

	for _, b := range found.builds {
		if names := fitting[b.Name]; len(names) > 0 {
			f.ok("build "+b.Name, "fits %s", strings.Join(names, ", "))
		} else if allOpened {
			f.fault("build "+b.Name, "fits no provider, so its worlds cannot start",
				"a process provider needs the build's command, as hosts do, a registry needs its registry key, "+
					"and an agones provider needs wrap with an image, or sdk: agones with an image or a Fleet; "+
					"add that, or such a provider")
		}
	}
}

func (f *findings) provider(ctx context.Context, subject string, p providers.Provider, builds []providers.Build) {
	if checker, ok := p.(providers.Checker); ok {
		for _, found := range checker.Check(ctx, builds) {
			found.Subject = subject + ", " + found.Subject
			*f = append(*f, found)
		}
		return
	}
	if listed, err := p.List(ctx); err != nil {
		f.fault(subject, "cannot list its containers: "+err.Error(),
			"check its entry in the configuration, and this user's permissions")
	} else {
		f.ok(subject, "lists %d containers", len(listed))
	}
}

// dialledIn reports on a provider whose servers or hosts come to a running manager, and returns
// which builds it takes. For any other it returns nil.
func (f *findings) dialledIn(subject string, c config.Provider) (fits func(providers.Build) bool) {
	switch c.Kind {
	case config.KindRegistry:
		f.ok(subject, "its entry is sound; its servers are not checked from here, and the console lists them")
		if len(c.CallbackNetworks) == 0 {
			f.warn(subject, "lists no callback_networks, so no server with a callback can be used",
				"list the networks of your game servers, such as [10.0.0.0/8]")
		}
		return func(b providers.Build) bool { return b.Registry != nil }
	case config.KindHosts:
		f.ok(subject, "its entry is sound; its hosts and the blueprint are not checked from here, "+
			"and the console shows each host's faults")
		return func(b providers.Build) bool { return len(b.Command) > 0 }
	}
	return nil
}
