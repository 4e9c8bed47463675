package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func (a *app) store() *cobra.Command {
	return group("store", "See where folders and binary saves are stored, and move them", a.showStore(), a.moveChunks())
}

func (a *app) showStore() *cobra.Command {
	return a.remote("show", "Show what each store holds", func(ctx context.Context, c *client.Client, _ []string) error {
		s, err := c.Store(ctx)
		if err != nil {
			return err
		}
		t := table{{"STORE", "CHUNKS", "DAMAGED", "OBJECTS", "BYTES", "TO MOVE"}}
		for _, p := range s.Places {
			move := "no"
			if p.Borrowed {
				move = "yes: these are the original installation's"
			} else if p.URL != s.URL {
				move = "yes"
			}
			t = append(t, []string{
				cmp.Or(p.URL, "PostgreSQL"), fmt.Sprint(p.Chunks), fmt.Sprint(p.Damaged), fmt.Sprint(p.Objects), fmt.Sprint(p.Size), move,
			})
		}
		return a.show(s, t)
	})
}

func (a *app) moveChunks() *cobra.Command {
	const short = "Move all chunks to saves.store, while worlds run; it is safe to stop and repeat"
	return a.remote("move", short, func(ctx context.Context, c *client.Client, _ []string) error {
		sum, err := c.MoveChunks(ctx, a.noteSteps("Moved"))
		return a.showSteps("Moved", sum, err)
	})
}

func (a *app) verify() *cobra.Command {
	const short = "Read every chunk of a proxy and its history, and check it"
	return a.remote("verify PROXY", short, func(ctx context.Context, c *client.Client, args []string) error {
		sum, err := c.VerifyChunks(ctx, args[0], a.noteSteps("Checked"))
		return a.showSteps("Whole", sum, err)
	})
}

func (a *app) noteSteps(verb string) func(wire.StoreStep) {
	note := a.progress(verb)
	return func(sum wire.StoreStep) { note(fmt.Sprint(sum.Chunks, " chunks")) }
}

func (a *app) showSteps(label string, sum wire.StoreStep, err error) error {
	if err == nil {
		err = a.show(sum, table{{label, fmt.Sprintf("%d chunks, %d bytes", sum.Chunks, sum.Size)}, {"Damaged", fmt.Sprint(sum.Damaged)}})
	}
	if err == nil && sum.Damaged > 0 {
		return fmt.Errorf("%d chunks are lost or damaged; the manager's log names lost objects, "+
			"and docs/operations/objects.md says how to mend a world", sum.Damaged)
	}
	return err
}
