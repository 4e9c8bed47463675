package e2e_test

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/worldtree/worldtree/internal/demo"
	"github.com/worldtree/worldtree/internal/testkit/stores"
)

// TestMain also lets the test binary be the demo game, for the process provider.
func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != "game" {
		stores.Main(m)
	} else if err := demo.Run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
