package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	registryTokenRemedy = "set " + envToken + " to a token from `worldtree token --role registry --sub NAME`"
	registerHelp        = "With --register it offers itself to the manager at " + envURL +
		", with a registry token in\n" +
		envToken + ", and does so again after each instance."
)

// offerFlags describe a server that registers itself.
type offerFlags struct {
	offer      game.Offer
	attributes []string
}

func (f *offerFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.offer.Address, "register", "", "register as the `ip:port` that players reach")
	flags.StringVar(&f.offer.Callback, "callback", "",
		"the `host:port` at which the manager assigns it (default none: it asks every second)")
	flags.StringVar(&f.offer.Region, "region", "", "its region (default the provider's)")
	flags.IntVar(&f.offer.Priority, "priority", 0, "its place in the pool: 0 is allocated first")
	flags.StringArrayVar(&f.attributes, "attribute", nil,
		"a `key=value` that an allocation may ask for; repeat it for more")
}

// register completes the offer, and runs the server that makes it.
func (a *app) register(f offerFlags, run func(game.Offer) error) error {
	offer := f.offer
	offer.Attributes = map[string]string{}
	maps.Copy(offer.Attributes, f.offer.Attributes)
	for _, attribute := range f.attributes {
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
	offer.URL, offer.Token = manager.URL(), os.Getenv(envToken)
	offer.Logger = slog.New(slog.NewTextHandler(a.stderr, nil))
	if offer.Token == "" {
		return errors.New("registering takes a token; " + registryTokenRemedy)
	}
	err = run(offer)
	if code := client.CodeOf(err); code == wire.Unauthenticated || code == wire.Forbidden {
		return fmt.Errorf("%s; %s", err.Error(), registryTokenRemedy) // unwrapped, or an admin's token would be advised
	}
	return err
}
