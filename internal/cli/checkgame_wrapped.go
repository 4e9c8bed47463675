package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/worldtree/worldtree/internal/cli/checkgame"
	"github.com/worldtree/worldtree/internal/world"
)

// applyFile takes a wrapped build from a worlds.yaml,
// with its first profile's zone and timings where no flag gives them.
func (a *app) applyFile(cmd *cobra.Command, f gameFlags, o *checkgame.Options) (err error) {
	given := cmd.Flags().Changed
	for _, flag := range []string{"api", "env", "port", "sdk"} {
		if given(flag) {
			return usage("--%s is for a COMMAND; with -f, the file describes the build", flag)
		}
	}
	if o.Client, err = splitWords(f.client); err != nil {
		return err
	}
	file, b, err := a.wrappedBuild(f.file, f.build)
	if err != nil {
		return err
	}
	o.Build, o.MaxPlayers = b, 10
	if i := slices.IndexFunc(file.Profiles, func(p world.Profile) bool { return p.Build == b.Name }); i >= 0 {
		p := file.Profiles[i]
		zone, named := p.Zone(o.Zone)
		if !named && given("zone") {
			return usage("--zone %q is not a zone of profile %s", o.Zone, p.Name)
		} else if !named {
			zone = p.FirstArea()
		}
		o.MaxPlayers = zone.MaxPlayers
		if !given("map") {
			o.Map = zone.Map
		}
		if !given("start-timeout") {
			o.StartTimeout = p.StartTimeout.Std()
		}
		if !given("drain") {
			o.Drain = p.Drain.Std()
		}
	}
	if b.Wrap.API {
		o.Drain = max(o.Drain, checkgame.MinDrain)
		return f.applyPlayers(o)
	} else if given("protocol") {
		return usage("--protocol is for a game that takes tickets, and this build has no wrap.api")
	}
	return checkOnly(o.Only, checkgame.WrappedSteps(b))
}

func checkOnly(only, steps []string) error {
	for _, step := range only {
		if !slices.Contains(steps, step) {
			return usage("--only %q is not a step; use any of %s", step, strings.Join(steps, ", "))
		}
	}
	return nil
}
