package cli

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"

	"github.com/spf13/cobra"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/manager"
	"github.com/worldtree/worldtree/sdk/go/client"
)

func (a *app) serve() *cobra.Command {
	var path, listen string
	var level slog.Level
	const short = "Run one replica of the manager; stopping it stops no game"
	cmd := a.command("serve", short, func(ctx context.Context, _ []string) error {
		options, err := serverOptions(path)
		if err != nil {
			return err
		}
		options.Log = slog.New(slog.NewJSONHandler(a.stderr, &slog.HandlerOptions{Level: level}))
		options.Drivers, options.ForceStop = a.drivers, forced(ctx)
		return serve(ctx, listen, options)
	})
	cmd.Long = cmd.Short + ".\n\nIt migrates the database, then serves. It needs " +
		envDatabase + ", " + envRedis + " and\n" +
		envSecret + ". Game servers reach it at " + envURL + ", which defaults to the listen address.\n" +
		"It also takes tokens that were signed with one of " + envAccepted + ".\n\n" +
		"On SIGTERM or Ctrl-C it hands its work to the other replicas. A second signal hurries."
	flags := cmd.Flags()
	flags.StringVar(&path, "config", "", "the worldtree.yaml (default the built-in settings)")
	flags.StringVar(&listen, "listen", defaultListen, "the address to serve on; other machines need one such as :7400")
	flags.TextVar(&level, "log-level", slog.LevelInfo, "the least `level` that is logged: debug, info, warn or error")
	return cmd
}

func serverOptions(path string) (options manager.Options, err error) {
	options = manager.Options{
		DatabaseURL: os.Getenv(envDatabase), RedisURL: os.Getenv(envRedis),
		Secret: os.Getenv(envSecret), URL: os.Getenv(envURL), Config: config.Default(),
	}
	if options.AcceptedSecrets, err = auth.SplitSecrets(os.Getenv(envAccepted)); err != nil {
		return options, err
	}
	if path != "" {
		if options.Config, err = config.Load(path); err != nil {
			return options, err
		}
	}
	if err := client.CheckURL(options.URL); options.URL != "" && err != nil {
		return options, fmt.Errorf("%s: %w", envURL, err)
	}
	if err := needEnv(envDatabase, envRedis, envSecret); err != nil {
		return options, fmt.Errorf("%w\nTo try worldtree with no set-up, run `worldtree dev`", err)
	}
	return options, nil
}

func serve(ctx context.Context, listen string, options manager.Options) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", listen)
	if err != nil {
		return fmt.Errorf("%w; give --listen a free address, such as 127.0.0.1:7401", err)
	}
	defer func() { _ = listener.Close() }()
	if options.URL == "" {
		options.URL = localURL(listener.Addr())
	}
	s, err := manager.Open(ctx, options)
	if err != nil {
		return err
	}
	defer s.Close()
	return s.Serve(ctx, listener)
}

// localURL is where this machine reaches a listener.
func localURL(addr net.Addr) string {
	host, port, _ := net.SplitHostPort(addr.String())
	if net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return (&url.URL{Scheme: "http", Host: net.JoinHostPort(host, port)}).String()
}

func (a *app) migrate() *cobra.Command {
	const short = "Bring the database at " + envDatabase + " up to date, as serve does"
	cmd := a.command("migrate", short, func(ctx context.Context, _ []string) error {
		if err := needEnv(envDatabase); err != nil {
			return err
		}
		version, err := postgres.Migrate(ctx, os.Getenv(envDatabase))
		if err != nil {
			return err
		}
		text := fmt.Sprintf("The database is at version %d.", version)
		return a.show(map[string]int64{"version": version}, table{{text}})
	})
	a.jsonFlag(cmd)
	return cmd
}
