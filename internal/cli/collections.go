package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	archiveWait = 2 * time.Second
	// leastWait paces the calls to a manager that cuts waits short.
	leastWait = 250 * time.Millisecond
)

func (a *app) collections() *cobra.Command {
	return group("collections", "See and stop the runs of worlds",
		a.listCollections(), a.showCollection(), a.archiveCollection())
}

func (a *app) listCollections() *cobra.Command {
	var f client.Filter
	var limit uint
	const short = "List collections, newest first"
	cmd := a.remote("list", short, func(ctx context.Context, c *client.Client, _ []string) error {
		list := c.Collections(ctx, f)
		if f.Proxy != "" && f.State == "" {
			list = c.History(ctx, f.Proxy) // which an owner may read too
		}
		return showList(a, list, limit, "collections", collectionRows)
	})
	cmd.Flags().StringVar(&f.Proxy, "proxy", "", "only those of this proxy, by id or code")
	cmd.Flags().StringVar((*string)(&f.State), "state", "", "only those starting, running, stopping or archived")
	limitFlag(cmd, &limit)
	return cmd
}

func (a *app) showCollection() *cobra.Command {
	const short = "Show a collection, or a proxy's newest, with its instances and containers"
	return a.remote("show COLLECTION|PROXY", short, func(ctx context.Context, c *client.Client, args []string) error {
		found, err := findCollection(ctx, c, args[0])
		if err != nil {
			return err
		}
		return a.show(found, collectionFacts(found), instanceRows(found.Instances), containerRows(found.Instances))
	})
}

func (a *app) archiveCollection() *cobra.Command {
	var stop wire.Stop
	var noWait bool
	const use = "archive COLLECTION|PROXY"
	const short = "Have a collection's games save and stop; the proxy stays listed"
	cmd := a.remote(use, short, func(ctx context.Context, c *client.Client, args []string) error {
		found, err := findCollection(ctx, c, args[0])
		switch {
		case err != nil:
		case found.State == wire.Archived:
			a.note("Collection %s was archived already.", found.ID)
		case noWait:
			found, err = c.Archive(ctx, found.ID, stop, 0)
		default:
			found, err = a.awaitArchive(ctx, c, found.ID, stop)
		}
		if err != nil {
			return err
		}
		return a.show(found, collectionRows([]wire.Collection{found}))
	})
	cmd.Example = `  worldtree collections archive meadow --reason "weekly restart"`
	cmd.Flags().StringVar(&stop.Reason, "reason", "", "told to the games, and kept in the history")
	help := "the `duration` that the games get to save (default the profile's)"
	cmd.Flags().Func("drain", help, func(text string) error {
		stop.Drain = new(wire.Duration)
		return stop.Drain.UnmarshalText([]byte(text))
	})
	noWaitFlag(cmd, &noWait)
	return cmd
}

func noWaitFlag(cmd *cobra.Command, noWait *bool) {
	cmd.Flags().BoolVar(noWait, "no-wait", false, "return while the games are still saving")
}

// findCollection takes a collection's id, or a proxy's id or code for its newest collection.
func findCollection(ctx context.Context, c *client.Client, name string) (wire.Collection, error) {
	if world.IsID(name) {
		if found, err := c.Collection(ctx, name); client.CodeOf(err) != wire.NotFound {
			return found, err
		}
	}
	newest, err := client.Collect(c.History(ctx, name), 1)
	switch {
	case client.CodeOf(err) == wire.NotFound:
		return wire.Collection{}, fmt.Errorf("%q is neither a collection nor a proxy; "+
			"see `worldtree collections list`", name)
	case err != nil:
		return wire.Collection{}, err
	case len(newest) == 0:
		return wire.Collection{}, fmt.Errorf("proxy %q has never run, so it has no collection; a join starts one", name)
	}
	return c.Collection(ctx, newest[0].ID)
}

// awaitArchive stops a collection and reports on it until it is archived.
func (a *app) awaitArchive(ctx context.Context, c *client.Client, id string, stop wire.Stop) (wire.Collection, error) {
	began := time.Now()
	found, err := c.Archive(ctx, id, stop, leastWait)
	if err != nil {
		return found, err
	}
	for found.State != wire.Archived {
		a.note("Waiting for the games to save: %d playing, %s so far.",
			found.Players, time.Since(began).Round(time.Second))
		time.Sleep(leastWait)
		found, err = c.Archive(ctx, id, stop, archiveWait)
		if ctx.Err() != nil {
			return found, errors.New("stopped waiting; the archive goes on")
		} else if err != nil {
			return found, err
		}
	}
	return found, nil
}

func collectionRows(collections []wire.Collection) table {
	t := table{{"ID", "PROXY", "STATE", "PLAYERS", "PEAK", "STARTED", "ARCHIVED", "REASON", "SAVED"}}
	for _, c := range collections {
		t = append(t, []string{
			c.ID, c.ProxyID, string(c.State), strconv.Itoa(c.Players), strconv.Itoa(c.PeakPlayers),
			localTime(&c.StartedAt), localTime(c.ArchivedAt), c.Reason, saved(c.UnsavedReason),
		})
	}
	return t
}

func saved(unsavedReason string) string {
	if unsavedReason == "" {
		return "yes"
	}
	return "no: " + unsavedReason
}

func collectionFacts(c wire.Collection) table {
	return table{
		{"ID", c.ID}, {"Proxy", c.ProxyID}, {"State", string(c.State)},
		{"Players", fmt.Sprintf("%d (peak %d)", c.Players, c.PeakPlayers)},
		{"Started", localTime(&c.StartedAt)}, {"Archived", localTime(c.ArchivedAt)}, {"Reason", c.Reason},
		{"Saved", saved(c.UnsavedReason)},
	}
}

func instanceRows(instances []wire.Instance) table {
	t := table{{"INSTANCE", "CHANNEL", "STATE", "PLAYERS", "ADDRESS", "REASON", "SAVED"}}
	for _, i := range instances {
		t = append(t, []string{
			i.ID, i.Channel, string(i.State), outOf(i.Players, i.MaxPlayers), orZero(i.Connection).URL, i.Reason,
			saved(i.UnsavedReason),
		})
	}
	return t
}

func containerRows(instances []wire.Instance) table {
	t := table{{"CONTAINER", "CHANNEL", "STATE", "BUILD", "PROVIDER", "PROVIDER ID", "REASON"}}
	for _, i := range instances {
		if c := i.Container; c != nil {
			t = append(t, []string{c.ID, i.Channel, string(c.State), c.Build, c.Provider, c.ProviderID, c.Reason})
		}
	}
	return t
}
