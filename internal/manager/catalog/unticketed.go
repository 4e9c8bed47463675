package catalog

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Unticketed lists the names that a proxy's games report, from those whose UnticketedMark follows after.
func (c *Catalog) Unticketed(ctx context.Context, proxyID, after string, limit int) ([]wire.UnticketedPlayer, error) {
	rows, err := c.store.Reader.UnticketedOn(ctx, proxyID, after, limit)
	players := make([]wire.UnticketedPlayer, len(rows))
	for i, row := range rows {
		players[i] = wire.UnticketedPlayer{
			Name: row.Name, Channel: world.Channel(row.Zone, row.Shard),
			InstanceID: row.InstanceID, Since: row.Since.UTC(),
		}
	}
	return players, err
}

// UnticketedMark is a player's place in that list.
func UnticketedMark(p wire.UnticketedPlayer) string { return p.Name + " " + p.InstanceID }

// KickUnticketed asks the games that report a name, which is r.Player, to disconnect that player.
func (c *Catalog) KickUnticketed(ctx context.Context, r Ruling) error {
	p, err := c.Moderated(ctx, r.By, r.Proxy)
	_, outage := c.health.UpSince() // without Redis, only this replica's games would hear it
	err = cmp.Or(err, world.CheckRequired("name", r.Player, world.MaxName),
		world.CheckText("reason", r.Reason, maxReason), outage)
	if err != nil {
		return err
	}
	if err := c.checkConsole(ctx, p.ID, "kick", func(c providers.Console) string { return c.Kick }); err != nil {
		return err
	}
	instanceIDs, err := c.store.UnticketedFind(ctx, p.ID, r.Player)
	if err != nil {
		return err
	}
	if len(instanceIDs) == 0 {
		return world.Refuse(wire.NotFound,
			"no game of this world reports the name %q, so they may have left; list the names again", r.Player)
	}
	err = c.audit.Record(ctx, c.store.Queries, r.By, "unticketed.kick", p.ID,
		map[string]any{"name": r.Player, "reason": r.Reason})
	if err != nil {
		return err
	}
	kick := wire.Kick{Header: wire.Header{Type: "kick"}, Name: r.Player, Reason: r.Reason}
	frame, _ := json.Marshal(kick) // plain values cannot fail
	c.bus.Publish(bus.Hint{Kind: bus.Tell, Keys: instanceIDs, Message: frame})
	return nil
}

// checkConsole refuses a command that one of a proxy's wrapped games has no console line for.
func (c *Catalog) checkConsole(
	ctx context.Context, proxyID, command string, line func(providers.Console) string,
) error {
	running, err := c.store.BuildsRunning(ctx, proxyID)
	for _, b := range running {
		if b.Unticketed() && line(b.Wrap.Console) == "" {
			return world.Refuse(wire.Invalid, "this world's game has no command to %s; "+
				"add wrap.console.%[1]s to the build %q, and restart the world", command, b.Name)
		}
	}
	return err
}
