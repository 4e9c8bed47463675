package collections

import (
	"strings"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// What a game or a provider says can hold a secret, so an owner who is not staff reads a plain cause in its place.

func redactCollection(c *db.Collection) {
	if c.StoppedBy == "" && strings.HasPrefix(c.Reason, wire.ReasonStartFailed+": ") {
		c.Reason = wire.ReasonStartFailed + ": " + world.StartFailed
	}
	if c.Unsaved != "" {
		c.Unsaved = world.NotSaved
	}
}

func redactInstance(i *db.Instance, c *db.Container) {
	switch {
	case i.State == wire.Failed && i.ReadyAt == nil:
		i.Reason = world.StartFailed
	case i.State == wire.Failed:
		i.Reason = world.GameFailed
	case i.State == wire.Stopped && i.DrainAt != nil:
		i.Reason, _, _ = strings.Cut(i.Reason, "; ") // the drain's reason comes first
	case i.State == wire.Stopped:
		i.Reason = "done"
	}
	if i.Unsaved != "" {
		i.Unsaved = world.NotSaved
	}
	c.Reason = ""
}
