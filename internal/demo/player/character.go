package player

import (
	"cmp"
	"context"
	"crypto/rand"

	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Seat joins a world. If its realm has no such character for the player, it creates one.
func Seat(
	ctx context.Context, c *client.Client, proxy string, join wire.Join, progress func(wire.Joined),
) (wire.Joined, error) {
	joined, err := c.Seat(ctx, proxy, join, progress)
	if client.CodeOf(err) != wire.NoCharacter {
		return joined, err
	}
	world, err := c.Proxy(ctx, proxy)
	if err == nil {
		err = CreateCharacter(ctx, c, world.Realm, join.Character)
	}
	if err != nil {
		return joined, err
	}
	return c.Seat(ctx, proxy, join, progress)
}

// CreateCharacter gives a character with no name a random one.
func CreateCharacter(ctx context.Context, c *client.Client, realm, name string) error {
	_, err := c.CreateCharacter(ctx, wire.NewCharacter{Realm: realm, Name: cmp.Or(name, "Wanderer "+rand.Text()[:8])})
	return err
}
