package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// gatherParty starts a party, and waits until it has so many members.
func gatherParty(ctx context.Context, c *client.Client, size int) error {
	party, err := c.Party().Create(ctx)
	if err != nil {
		return err
	}
	fmt.Println("party", party.Code)
	for event, err := range c.EventsOf(ctx, []string{}) {
		// After a hello, changes may have been missed.
		if err == nil && (event.Type == wire.EventHello || event.Type == wire.EventParty) {
			party, err = c.Party().Get(ctx)
		}
		if err != nil || len(party.Members) >= size {
			return err
		}
	}
	return ctx.Err()
}

// followParty joins a party, and returns the world in which its leader gets it seats or a place.
func followParty(ctx context.Context, c *client.Client, code string) (world string, err error) {
	for event, err := range c.EventsOf(ctx, []string{}) {
		switch {
		case err != nil:
			return "", err
		case event.Type == wire.EventHello: // not sooner, or the ticket could be missed
			if _, err := c.Party().Join(ctx, code); err != nil {
				return "", err
			}
		case event.Type == wire.EventParty && event.Party == nil:
			return "", errors.New("you are no longer in the party")
		case event.Type == wire.EventQueue || event.Type == wire.EventTicket:
			return event.ProxyID, nil
		}
	}
	return "", ctx.Err()
}
