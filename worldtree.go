// Package worldtree is the worldtree command as a function, for a studio that adds providers of its own.
// docs/providers/custom.md shows how.
package worldtree

import (
	"context"
	"os"

	"github.com/worldtree/worldtree/internal/cli"
	"github.com/worldtree/worldtree/providers"
)

// Main runs the command line and exits. Entries of worldtree.yaml with `kind: custom` may name the drivers.
//
// The binary is also run again beside each game, as its supervisor and its wrapper. So main should do nothing
// but call Main, and a driver should read its credentials and make its clients in Open.
func Main(drivers ...providers.Driver) {
	ctx := cli.WithSignals(context.Background())
	os.Exit(cli.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr, drivers...))
}
