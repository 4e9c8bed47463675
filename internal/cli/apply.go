package cli

import (
	"cmp"
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/sdk/go/client"
)

func (a *app) apply() *cobra.Command {
	var path string
	var dryRun bool
	const short = "Create or update builds, profiles and proxies, all or nothing"
	cmd := a.remote("apply", short, func(ctx context.Context, c *client.Client, _ []string) error {
		if path == "" {
			return usage("-f is missing: name the file, such as worlds.yaml")
		}
		name, file, err := a.readWorlds(ctx, path)
		if err != nil {
			return err
		}
		if _, err := config.ParseWorlds(name, file); err != nil {
			return err
		}
		applied, err := c.Apply(ctx, name, file, dryRun)
		if err != nil {
			return err
		}
		for _, warning := range applied.Warnings {
			a.note("Warning: %s", warning)
		}
		t := table{{"KIND", "NAME", "ACTION", "FIELDS"}}
		for _, change := range applied.Changes {
			t = append(t, []string{change.Kind, change.Name, change.Action, strings.Join(change.Fields, ", ")})
			if change.Kind == "build" && change.Action == "updated" && !applied.DryRun {
				defer a.note("Follow its rollout with `worldtree builds show %s --wait`.", change.Name)
			}
		}
		if applied.DryRun {
			defer a.note("This was a dry run: nothing has changed.")
		}
		return a.show(applied, t)
	})
	cmd.Example = "  worldtree apply -f worlds.yaml --dry-run"
	cmd.Flags().StringVarP(&path, "file", "f", "", "the worlds.yaml, or - for standard input (required)")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print what would change, and change nothing")
	return cmd
}

func (a *app) readWorlds(ctx context.Context, path string) (name string, file []byte, err error) {
	name = path
	if path == "-" {
		name = "stdin"
	}
	file, err = config.Read(name, func() (io.ReadCloser, error) { return a.openInput(ctx, path) })
	return name, file, cmp.Or(ctx.Err(), err)
}
