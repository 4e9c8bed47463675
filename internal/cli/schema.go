package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/worldtree/worldtree/schemas"
)

func (a *app) schema() *cobra.Command {
	const short = "Print the JSON Schema of worlds.yaml or worldtree.yaml, for editors"
	cmd := a.command("schema worlds|worldtree", short, func(_ context.Context, args []string) error {
		text, ok := map[string][]byte{"worlds": schemas.Worlds, "worldtree": schemas.Worldtree}[args[0]]
		if !ok {
			return usage("%q has no schema; choose worlds or worldtree", args[0])
		}
		_, err := a.stdout.Write(text)
		return err
	})
	cmd.Example = "  worldtree schema worldtree >worldtree.schema.json"
	cmd.ValidArgsFunction = firstArgument(oneOf("worlds", "worldtree"))
	return cmd
}
