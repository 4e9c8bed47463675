package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/worldtree/worldtree/internal/demo"
)

func (a *app) demo() *cobra.Command {
	return a.command("demo", "Run the example game server, as the manager does for a world", func(ctx context.Context, _ []string) error {
		return demo.Run(ctx)
	})
}
