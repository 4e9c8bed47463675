// Command worldtree is the world manager, and the commands that go with it.
package main

import (
	"context"
	"os"

	"github.com/worldtree/worldtree/internal/cli"
)

func main() {
	os.Exit(cli.Run(cli.WithSignals(context.Background()), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
