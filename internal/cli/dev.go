package cli

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/worldtree/worldtree/internal/cli/dev"
	"github.com/worldtree/worldtree/internal/config"
)

func (a *app) dev() *cobra.Command {
	var options dev.Options
	var level slog.Level
	const short = "Run everything on this machine, with no set-up"
	cmd := a.command("dev", short, func(ctx context.Context, _ []string) error {
		options.Out, options.Force = a.stdout, forced(ctx)
		options.Log = slog.New(slog.NewTextHandler(a.stderr, &slog.HandlerOptions{Level: level}))
		return dev.Run(ctx, options)
	})
	cmd.Long = cmd.Short + ".\n\nIt starts its own PostgreSQL and Redis unless " + envDatabase + " and " + envRedis +
		"\nare set. Ctrl-C lets the games save and stops everything; a second Ctrl-C does not wait for them."
	flags := cmd.Flags()
	flags.StringVar(&options.Listen, "listen", defaultListen, "the address to serve on")
	flags.StringVar(&options.Data, "data", defaultData, "the folder in which the worlds last")
	flags.StringVarP(&options.WorldsFile, "file", "f", "", "a worlds.yaml to apply (default the example worlds)")
	flags.TextVar(&options.GatewayPorts, "gateway-ports", config.DefaultGatewayPorts,
		"the `range` of ports that the gateway gives to worlds")
	flags.TextVar(&level, "log-level", slog.LevelInfo, "the least `level` that is logged: debug, info, warn or error")
	return cmd
}
