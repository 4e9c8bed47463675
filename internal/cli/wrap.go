package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/host/folder"
	"github.com/worldtree/worldtree/internal/host/wrapper"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/game"
)

// wrapFlags are those of a wrapper that no provider has started.
type wrapFlags struct {
	offerFlags
	file, build, dir string
	folderCache      int64
}

func (a *app) wrap() *cobra.Command {
	var f wrapFlags
	var install string
	var cmd *cobra.Command
	const short = "Run a game that knows nothing of worldtree, as providers do for a build with wrap"
	cmd = a.command("wrap", short, func(ctx context.Context, _ []string) error {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a log that has gone must not end the game
		debug.SetGCPercent(60)                                  // it shares the game's memory, and its heap is mostly buffers
		switch {
		case cmd.Flags().Changed("install"):
			return wrapper.Install(install)
		case cmd.Flags().Changed("register"):
			return a.registerWrapped(ctx, f)
		case cmd.Flags().NFlag() > 0:
			return usage("--register is missing: the other flags describe a server that registers itself")
		}
		w, err := wrapper.FromEnv(a.stdout, a.stderr)
		if err != nil {
			return err
		}
		return w.Run(ctx)
	})
	cmd.Long = cmd.Short + ".\n\n" + registerHelp + " The game's other ports keep their declared\n" +
		"distance from the registered one. It listens on WORLDTREE_BIND, or else on the registered address."
	cmd.Example = "  worldtree wrap -f worlds.yaml --register 203.0.113.7:30000"
	f.add(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&f.file, "file", "f", "worlds.yaml", "the file that has the build")
	flags.StringVar(&f.build, "build", "", "the build's `name` (default the file's only one with wrap)")
	flags.StringVar(&f.dir, "dir", "folders", "where worlds' folders are kept between runs")
	folderCacheFlag(cmd, &f.folderCache)
	flags.StringVar(&install, "install", "", "only copy this program to a `path`, as an init container does")
	return cmd
}

func folderCacheFlag(cmd *cobra.Command, size *int64) {
	*size = providers.DefaultFolderCache
	cmd.Flags().Func("folder-cache",
		"the `size` that worlds' folders may take before saved ones are removed (default 20GiB)",
		func(text string) error { return (*config.Size)(size).UnmarshalText([]byte(text)) })
}

func (a *app) registerWrapped(ctx context.Context, f wrapFlags) error {
	_, b, err := a.wrappedBuild(f.file, f.build)
	if err != nil {
		return err
	}
	address, err := netip.ParseAddrPort(f.offer.Address)
	if err != nil {
		return usage("--register %q must be the IP address and port that players reach, such as 203.0.113.7:7777",
			f.offer.Address)
	}
	dir, err := filepath.Abs(f.dir)
	if err != nil {
		return err
	}
	if b.Registry != nil {
		f.offer.Attributes = b.Registry.Attributes
	}
	if f.offer.Ports, err = portsAround(b, int(address.Port())); err != nil {
		return err
	}
	f.offer.Bind = os.Getenv("WORLDTREE_BIND")
	w := &wrapper.Wrapper{
		Build: b, Cache: folder.Cache{Dir: dir, Size: f.folderCache},
		Bind:   cmp.Or(f.offer.Bind, address.Addr().String()),
		Stdout: a.stdout, Stderr: a.stderr, Log: wrapper.NewLog(a.stderr),
	}
	return a.register(f.offerFlags, func(offer game.Offer) error { return w.RunRegistered(ctx, offer) })
}

// portsAround moves a build's ports together, so that game, or else the first by name, has the given number.
func portsAround(b providers.Build, number int) (map[string]int, error) {
	main, named := b.Ports["game"]
	if !named {
		main = b.Ports[slices.Sorted(maps.Keys(b.Ports))[0]]
	}
	ports := map[string]int{}
	for name, port := range b.Ports {
		if ports[name] = number + port.Number - main.Number; ports[name] < 1 || ports[name] > 65535 {
			return nil, usage("--register would put port %s at %d; "+
				"choose another port, or declare the build's closer together", name, ports[name])
		}
	}
	return ports, nil
}

// wrappedBuild reads a worlds.yaml, and picks the named build or else the only one with wrap.
func (a *app) wrappedBuild(path, name string) (*config.Worlds, providers.Build, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, providers.Build{}, fmt.Errorf("%w; name your worlds.yaml with -f", err)
	}
	file, err := config.ParseWorlds(path, text)
	if err != nil {
		return nil, providers.Build{}, err
	}
	for _, warning := range file.Warnings {
		a.note("Warning: %s", warning)
	}
	var names []string
	var chosen []providers.Build
	for _, b := range file.Builds {
		if b.Wrap == nil {
			continue
		}
		names = append(names, b.Name)
		if name == "" || name == b.Name {
			chosen = append(chosen, b)
		}
	}
	switch {
	case len(chosen) == 1:
		return file, chosen[0], nil
	case len(names) == 0:
		return nil, providers.Build{}, fmt.Errorf("%s has no build with wrap; see docs/your-game.md", path)
	}
	return nil, providers.Build{}, usage("--build must name one of the builds with wrap in %s: %s",
		path, strings.Join(names, ", "))
}
