// Command custom is worldtree with one more provider, which keeps a machine for certain builds.
package main

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/worldtree/worldtree"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/providers/process"
)

func main() {
	worldtree.Main(providers.Driver{Name: "dedicated", Open: open})
}

// dedicated leaves Stop, List and the running of games to the process provider.
// A provider for another platform would call that platform's API in their place.
type dedicated struct {
	*process.Provider
	builds []string
	log    *slog.Logger
}

func open(entry providers.Entry) (providers.Provider, error) {
	options := struct {
		Builds []string `json:"builds"`
		Dir    string   `json:"dir"`
	}{Dir: "run"}
	if err := entry.DecodeOptions(&options); err != nil {
		return nil, err
	}
	if len(options.Builds) == 0 {
		return nil, errors.New("options.builds is missing; list the builds that may run here")
	}
	local, err := process.New(process.Options{
		Installation: entry.Installation, Dir: options.Dir, Host: "127.0.0.1", PortLow: 8100, PortHigh: 8199,
	})
	if err != nil {
		return nil, err
	}
	return &dedicated{Provider: local, builds: options.Builds, log: entry.Log}, nil
}

func (d *dedicated) Fits(b providers.Build) bool {
	return slices.Contains(d.builds, b.Name) && d.Provider.Fits(b)
}

func (d *dedicated) Start(
	ctx context.Context, id string, b providers.Build, a providers.Assignment,
) (providers.Container, error) {
	d.log.Info("starting a dedicated server", "build", b.Name, "container", id)
	return d.Provider.Start(ctx, id, b, a)
}
