package hosts

import (
	"context"
	"errors"
	"io/fs"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Pool is the hosts of all providers, as they connect and as admins see them.
type Pool struct {
	Backend *backend.Backend
	// Providers are in their configured order.
	Providers []*Provider
}

var (
	errNoHost = world.Refuse(wire.NotFound, "there is no such host; GET /v1/hosts lists them")
	actions   = map[Mode]string{
		Active: "host.activate", Cordoned: "host.cordon", Draining: "host.drain", Revoked: "host.revoke",
	}
)

// List returns up to limit hosts whose names follow after.
func (pool Pool) List(ctx context.Context, after string, limit int) ([]wire.Host, error) {
	rows, err := pool.Backend.Store.Reader.HostList(ctx, after, limit)
	list := make([]wire.Host, len(rows))
	for i, row := range rows {
		list[i] = pool.show(row)
	}
	return list, err
}

// Get returns one host.
func (pool Pool) Get(ctx context.Context, name string) (wire.Host, error) {
	if checkName(name) != nil {
		return wire.Host{}, errNoHost
	}
	row, err := pool.Backend.Store.Reader.HostShow(ctx, name)
	if postgres.Missing(err) {
		err = errNoHost
	}
	return pool.show(row), err
}

func (pool Pool) show(row db.HostView) wire.Host {
	r := reportOf(row.Report)
	h := wire.Host{
		Name: row.Name, Provider: row.Provider, Region: row.Region, Address: row.Address, State: row.Mode,
		Version: row.Version, Platform: row.Platform,
		SeenAt: row.SeenAt, Load: r.Load, Players: row.Players, Containers: row.Containers,
		Builds: r.Builds, Faults: r.Faults,
	}
	switch {
	case row.Mode == Revoked:
	case !heard(db.Host{Connected: row.Connected, SeenAt: row.SeenAt}, pool.Backend.Clock.Now()):
		h.State = "silent"
	case row.Mode == Active && r.Load.Overloaded:
		h.State = "overloaded"
	}
	return h
}

// SetMode cordons, drains, revokes or activates a host.
func (pool Pool) SetMode(ctx context.Context, by auth.Caller, name string, mode Mode) (wire.Host, error) {
	err := pool.change(ctx, by, actions[mode], name, func(q *db.Queries, h db.Host) error {
		if h.Mode == Revoked && mode != Active && mode != Revoked {
			return world.Refuse(wire.Conflict, "this host is revoked; activate it first")
		}
		if mode == Revoked {
			if err := q.HostContainersEnd(ctx, "its host "+name+" was revoked", name); err != nil {
				return err
			}
		}
		return q.HostSetMode(ctx, mode, name)
	})
	if err != nil {
		return wire.Host{}, err
	}
	return pool.Get(ctx, name)
}

// Forget removes a silent host whose games have been given up. It is new if it connects again.
func (pool Pool) Forget(ctx context.Context, by auth.Caller, name string) error {
	return pool.change(ctx, by, "host.forget", name, func(q *db.Queries, h db.Host) error {
		orders, err := q.HostOrders(ctx, name)
		switch {
		case err != nil:
			return err
		case h.Mode == Revoked:
			return world.Refuse(wire.Conflict, "this host is revoked, and forgetting it would let its token in again; "+
				"activate it first if that is what you want")
		case heard(h, pool.Backend.Clock.Now()):
			return world.Refuse(wire.Conflict,
				"this host is connected; drain it and stop its agent first, or revoke it")
		case len(orders) > 0:
			return world.Refuse(wire.Conflict,
				"this host may still be running games; wait until they have ended or been given up, or revoke it")
		}
		return q.HostForget(ctx, name)
	})
}

// change runs and audits an admin's work on a host, and tells every replica.
func (pool Pool) change(
	ctx context.Context, by auth.Caller, action, name string, work func(*db.Queries, db.Host) error,
) error {
	if checkName(name) != nil {
		return errNoHost
	}
	b := pool.Backend
	err := b.Store.Tx(ctx, func(q *db.Queries) error {
		if err := lockPlacement(ctx, q); err != nil {
			return err
		}
		h, err := q.HostLock(ctx, name)
		if postgres.Missing(err) {
			return errNoHost
		} else if err != nil {
			return err
		}
		if err := work(q, h); err != nil {
			return err
		}
		return b.Audit.Record(ctx, q, by, action, "", map[string]any{"host": name})
	})
	if err == nil {
		b.Bus.Notify(bus.Host, name)
		announce(b, true, name)
	}
	return err
}

// Log returns the end of a host's own log.
func (pool Pool) Log(ctx context.Context, name string) ([]byte, error) {
	if _, err := pool.Get(ctx, name); err != nil {
		return nil, err
	}
	text, err := readLog(ctx, pool.Backend, name, "", maxLog)
	if errors.Is(err, fs.ErrNotExist) {
		err = world.Refuse(wire.NotFound, "this host keeps no log")
	}
	return text, err
}
