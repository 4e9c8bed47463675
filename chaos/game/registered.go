//go:build unix

package game

import (
	"context"
	"os"
	"time"

	sdk "github.com/worldtree/worldtree/sdk/go/game"
)

// What a registered server is told, beside WORLDTREE_URL and WORLDTREE_TOKEN. EnvCallback may be empty.
const (
	EnvAddress  = "CHAOS_ADDRESS"
	EnvCallback = "CHAOS_CALLBACK"
)

// offerTimeout is short, so that the longer outages empty the pool.
const offerTimeout = 6 * time.Second

// runRegistered serves one instance after another.
func runRegistered() error {
	offer := sdk.Offer{
		URL: os.Getenv("WORLDTREE_URL"), Token: os.Getenv("WORLDTREE_TOKEN"),
		Address: os.Getenv(EnvAddress), Callback: os.Getenv(EnvCallback), Timeout: offerTimeout,
	}
	return sdk.RunRegistered(context.Background(), offer, func(ctx context.Context, i sdk.Instance) error {
		return play(ctx, Registered, i)
	})
}
