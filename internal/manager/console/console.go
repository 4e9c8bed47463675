// Package console shows a game's output as it comes, and passes on the commands that are typed for it.
package console

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/infra/socket"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/internal/manager/catalog"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// pollEvery is how often a call that waits looks for more output.
	pollEvery  = 250 * time.Millisecond
	askTimeout = 5 * time.Second
	// A player may follow about five consoles at once on each replica, and type a line a second.
	readsPerMinute, linesPerMinute = 1200, 60
)

// Console serves the consoles of all instances.
type Console struct {
	store     *postgres.Store
	bus       *bus.Bus
	audit     backend.Audit
	health    *backend.Health
	catalog   *catalog.Catalog
	followers map[string]providers.LogFollower
	// stopping is closed when the replica stops, which ends every wait.
	stopping     <-chan struct{}
	reads, lines *auth.Limiter
}

// New returns one replica's Console. followers are the providers that keep output, by name.
func New(
	b *backend.Backend, c *catalog.Catalog, followers map[string]providers.LogFollower, stopping <-chan struct{},
) *Console {
	return &Console{
		store: b.Store, bus: b.Bus, audit: b.Audit, health: b.Health, catalog: c, followers: followers,
		stopping: stopping,
		reads:    auth.NewLimiter(readsPerMinute, time.Now), lines: auth.NewLimiter(linesPerMinute, b.Clock.Now),
	}
}

var errNoInstance = world.Refuse(wire.NotFound, "there is no such instance; a collection lists its own")

// open returns an instance whose console the caller may use in one of the ways that a profile can allow.
func (c *Console) open(ctx context.Context, by auth.Caller, id string, ways ...string) (db.InstanceGetRow, error) {
	if !world.IsID(id) {
		return db.InstanceGetRow{}, errNoInstance
	}
	row, err := c.store.InstanceGet(ctx, id)
	if postgres.Missing(err) {
		err = errNoInstance
	}
	if err != nil || by.Role == auth.Admin {
		return row, err
	}
	e, err := c.catalog.Lookup(ctx, row.Instance.ProxyID, time.Now())
	if err == nil {
		err = catalog.CheckOwner(by, e.Owner, e.CoOwners)
	}
	if err == nil && !slices.Contains(ways, e.Profile.OwnerConsole) {
		err = world.Refuse(wire.Forbidden, "the world's profile does not allow that; it needs owner_console: %s",
			ways[0])
	}
	return row, err
}

// Read returns what an instance has printed after an earlier read, and waits for some if there is none.
func (c *Console) Read(
	ctx context.Context, by auth.Caller, id string, after int64, wait time.Duration,
) (wire.Output, error) {
	row, err := c.open(ctx, by, id, world.ConsoleRead, world.ConsoleWrite)
	for deadline := time.Now().Add(wait); err == nil; row, err = c.store.InstanceGet(ctx, id) {
		if pause, ok := c.reads.Take(by.ID); !ok && !by.Staff() {
			return wire.Output{}, world.RateLimited(pause, "you follow too many consoles")
		}
		out, err := c.output(ctx, row, after)
		// The row was read first, so nothing was printed after this.
		out.Ended = out.Text == "" && row.Container.State == wire.Gone
		if err != nil || out.Text != "" || out.Skipped || out.Ended || time.Now().After(deadline) {
			return out, err
		}
		select {
		case <-time.After(pollEvery):
		case <-c.stopping:
			return out, nil
		case <-ctx.Done():
			return out, ctx.Err()
		}
	}
	return wire.Output{}, err
}

// output asks the provider, which also has what a game printed as it crashed, or else the wrapper.
func (c *Console) output(ctx context.Context, row db.InstanceGetRow, after int64) (wire.Output, error) {
	nothing := wire.Output{Next: after}
	follower, kept := c.followers[row.Container.Provider]
	switch {
	case row.Container.ProviderID == "":
		return nothing, nil
	case kept:
		out, err := follower.LogAfter(ctx, row.Container.ProviderID, after)
		if errors.Is(err, fs.ErrNotExist) {
			return nothing, nil
		}
		return out, err
	case row.Build.Wrap == nil:
		return nothing, world.Refuse(wire.NotFound,
			"this game's provider keeps no output, and it has no wrapper to ask")
	case !row.Instance.Linked:
		return nothing, nil
	}
	question := wire.Question{Header: wire.Header{Type: "output"}, After: after}
	answer, err := backend.Ask(ctx, c.bus, row.Instance.ID, question, askTimeout)
	return answer.Output, err
}

// Type sends a line to an instance's game, once it is in the audit log.
func (c *Console) Type(ctx context.Context, by auth.Caller, id, line string) error {
	row, err := c.open(ctx, by, id, world.ConsoleWrite)
	_, outage := c.health.UpSince() // without Redis, the game might not hear it
	if err := cmp.Or(err, world.CheckRequired("line", line, world.MaxMessage), outage); err != nil {
		return err
	}
	i := row.Instance
	if i.State != wire.Ready || !i.Linked {
		return world.Refuse(wire.Conflict, "the game takes no commands now; send it while the game runs")
	}
	if pause, ok := c.lines.Take(by.ID); !ok && !by.Staff() {
		return world.RateLimited(pause, "you have sent too many commands")
	}
	err = c.audit.Record(ctx, c.store.Queries, by, "instance.command", i.ProxyID,
		map[string]any{"instance_id": i.ID, "channel": world.Channel(i.Zone, i.Shard), "line": line})
	if err == nil {
		command := wire.Command{Header: wire.Header{Type: "command"}, Line: line, From: by.ID}
		c.bus.Publish(bus.Hint{Kind: bus.Tell, Keys: []string{i.ID}, Message: socket.Encode(command)})
	}
	return err
}
