package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/worldtree/worldtree/internal/demo"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const registryTokenRemedy = "set " + envToken + " to a token from `worldtree token --role registry --sub NAME`"

func (a *app) demo() *cobra.Command {
	var offer game.Offer
	var attributes []string
	var cmd *cobra.Command
	cmd = a.command("demo", "Run the example game server, as the manager does for a world", func(ctx context.Context, _ []string) error {
		if cmd.Flags().Changed("register") {
			return a.registerDemo(ctx, offer, attributes)
		}
		if cmd.Flags().NFlag() > 0 {
			return usage("--register is missing: the other flags describe a server that registers itself")
		}
		return demo.Run(ctx)
	})
	cmd.Long = cmd.Short + ".\n\nWith --register it offers itself to the manager at " + envURL + ", with a registry token in\n" +
		envToken + ", and does so again after each instance."
	cmd.Example = "  worldtree demo --register 127.0.0.1:7601 --callback 127.0.0.1:7701 --attribute game=demo"
	flags := cmd.Flags()
	flags.StringVar(&offer.Address, "register", "", "register as the `ip:port` that players reach")
	flags.StringVar(&offer.Callback, "callback", "", "the `host:port` at which the manager assigns it (default none: it asks every second)")
	flags.StringVar(&offer.Region, "region", "", "its region (default the provider's)")
	flags.IntVar(&offer.Priority, "priority", 0, "its place in the pool: 0 is allocated first")
	flags.StringArrayVar(&attributes, "attribute", nil, "a `key=value` that an allocation may ask for; repeat it for more")
	return cmd
}

func (a *app) registerDemo(ctx context.Context, offer game.Offer, attributes []string) error {
	offer.Attributes = map[string]string{}
	for _, attribute := range attributes {
		key, value, found := strings.Cut(attribute, "=")
		if _, repeated := offer.Attributes[key]; !found || key == "" || repeated {
			return usage("--attribute %q must be key=value, with each key given once", attribute)
		}
		offer.Attributes[key] = value
	}
	manager, err := a.anonymous()
	if err != nil {
		return err
	}
	offer.URL, offer.Token, offer.Logger = manager.URL(), os.Getenv(envToken), slog.New(slog.NewTextHandler(a.stderr, nil))
	if offer.Token == "" {
		return errors.New("registering takes a token; " + registryTokenRemedy)
	}
	err = demo.RunRegistered(ctx, offer)
	if code := client.CodeOf(err); code == wire.Unauthenticated || code == wire.Forbidden {
		return fmt.Errorf("%s; %s", err.Error(), registryTokenRemedy) // unwrapped, or an admin's token would be advised
	}
	return err
}
