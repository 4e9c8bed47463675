package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/worldtree/worldtree/internal/demo"
	"github.com/worldtree/worldtree/sdk/go/game"
)

func (a *app) demo() *cobra.Command {
	var f offerFlags
	var cmd *cobra.Command
	const short = "Run the example game server, as the manager does for a world"
	cmd = a.command("demo", short, func(ctx context.Context, _ []string) error {
		if cmd.Flags().Changed("register") {
			return a.register(f, func(offer game.Offer) error { return demo.RunRegistered(ctx, offer) })
		}
		if cmd.Flags().NFlag() > 0 {
			return usage("--register is missing: the other flags describe a server that registers itself")
		}
		return demo.Run(ctx)
	})
	cmd.Long = cmd.Short + ".\n\n" + registerHelp
	cmd.Example = "  worldtree demo --register 127.0.0.1:7601 --callback 127.0.0.1:7701 --attribute game=demo"
	f.add(cmd)
	return cmd
}
