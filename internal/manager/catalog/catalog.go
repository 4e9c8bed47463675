// Package catalog keeps builds, profiles and proxies: who may see them, change them and join them.
package catalog

import (
	"cmp"
	"context"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/internal/manager/quota"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/internal/world/address"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const cacheSize = 20_000

// Catalog is one replica's view of the catalog.
type Catalog struct {
	store  *postgres.Store
	seats  *seats.Seats
	bus    *bus.Bus
	clock  *clock.Clock
	log    backend.Log
	agenda *backend.Agenda
	audit  backend.Audit
	health *backend.Health
	quotas *quota.Quotas

	passwords *auth.Passwords
	limits    config.Limits
	gateway   *config.Gateway
	creates   *auth.Limiter
	announces *auth.Limiter
	regions   []string

	ids     *lru.Cache[string, string] // by code, which changes hands only when a proxy is deleted
	entries *lru.Cache[string, *Entry]
	reads   singleflight.Group
}

// New returns the catalog. regions are the providers'; an empty one serves any.
func New(
	b *backend.Backend, quotas *quota.Quotas, passwords *auth.Passwords, conf config.Config, regions []string,
) *Catalog {
	c := &Catalog{
		store: b.Store, seats: b.Seats, bus: b.Bus, clock: b.Clock, log: b.Log,
		agenda: b.Agenda, audit: b.Audit, health: b.Health,
		quotas: quotas, passwords: passwords, limits: conf.Limits, gateway: conf.Gateway,
	}
	c.creates = auth.NewLimiter(conf.Limits.CreatesPerMinute, b.Clock.Now)
	c.announces = auth.NewLimiter(announcesPerMinute, b.Clock.Now)
	c.regions = slices.Compact(slices.Sorted(slices.Values(regions)))
	c.ids, _ = lru.New[string, string](cacheSize) // only a size below 1 fails
	c.entries, _ = lru.New[string, *Entry](cacheSize)
	b.Bus.Listen(bus.Access, bus.All, func(h bus.Hint) {
		for _, id := range h.Keys {
			c.entries.Remove(id)
		}
	})
	for _, kind := range []bus.Kind{bus.Catalog, bus.Maintenance, bus.Missed} {
		b.Bus.Listen(kind, bus.All, func(bus.Hint) {
			c.entries.Purge()
			c.ids.Purge()
		})
	}
	return c
}

var errNoProxy = world.Refuse(wire.NotFound, "no proxy has this id or code; GET /v1/proxies lists the public ones")

// ID turns an id or a code, in any letter case, into an id. The proxy of an id may not exist.
func (c *Catalog) ID(ctx context.Context, ref string) (string, error) {
	ref = strings.ToLower(ref)
	if id, ok := c.ids.Get(ref); ok {
		return id, nil
	}
	if world.IsID(ref) {
		return ref, nil
	}
	if !world.IsCode(ref) {
		return "", errNoProxy
	}
	id, err := c.store.ProxyIDByCode(ctx, ref)
	if err == nil {
		c.ids.Add(strings.Clone(ref), id)
	}
	return id, orNoProxy(err)
}

func orNoProxy(err error) error {
	if postgres.Missing(err) {
		return errNoProxy
	}
	return err
}

// Get returns a proxy as the caller may see it. Having its id or code is enough.
func (c *Catalog) Get(ctx context.Context, by auth.Caller, ref string) (wire.Proxy, error) {
	id, err := c.ID(ctx, ref)
	if err != nil {
		return wire.Proxy{}, err
	}
	views, err := c.store.ProxyViews(ctx, []string{id})
	if err != nil {
		return wire.Proxy{}, err
	}
	if len(views) == 0 {
		return wire.Proxy{}, errNoProxy
	}
	return c.Show(views[0], by), nil
}

// Managed returns a proxy that the caller may run as its owner.
func (c *Catalog) Managed(ctx context.Context, by auth.Caller, ref string) (db.Proxy, error) {
	p, err := c.Moderated(ctx, by, ref)
	return p, cmp.Or(err, CheckOwner(by, p.Owner, p.CoOwners))
}

// Moderated returns a proxy whose players the caller may list, address and put out.
// That is one that it manages or, for a service, also one that has no owner.
func (c *Catalog) Moderated(ctx context.Context, by auth.Caller, ref string) (db.Proxy, error) {
	id, err := c.ID(ctx, ref)
	if err != nil {
		return db.Proxy{}, err
	}
	p, err := c.store.ProxyGet(ctx, id)
	if err != nil || by.Staff() {
		return p, orNoProxy(err)
	}
	return p, CheckOwner(by, p.Owner, p.CoOwners)
}

// Show returns a proxy as the caller may see it.
func (c *Catalog) Show(v db.ProxyView, by auth.Caller) wire.Proxy {
	p := wire.Proxy{
		ID: v.ID, Code: v.Code, Name: v.Name, Description: v.Description, Profile: v.Profile, Mode: v.Mode, Map: v.Map,
		Realm:  v.Realm,
		Region: v.Region, Owner: v.Owner, OwnerName: v.OwnerName, Public: v.Public, Maintenance: v.Maintenance,
		HasPassword: v.HasPassword, Closed: v.Closed, AlwaysOn: v.AlwaysOn,
		EndsWithCollection: v.EndsWithCollection, EndsWithAnyInstance: v.EndsWithAnyInstance,
		Unticketed: v.Unticketed, AllowList: v.AllowList, State: v.State, Players: v.Players,
		CollectionID: v.CollectionID, CreatedAt: v.CreatedAt.UTC(),
	}
	if v.MaxPlayers > 0 {
		p.MaxPlayers = &v.MaxPlayers
	}
	if v.GatewayProtocol != "" && c.gateway != nil {
		p.Address = address.Address{Code: v.Code, Protocol: v.GatewayProtocol, Port: v.GatewayPort}.Format(c.gateway)
	}
	if v.CollectionID == nil {
		p.Players = 0 // the count follows a moment later
	}
	p.HasRoom = !p.Closed && p.Players < v.Capacity
	if Insider(by, v.Owner, v.CoOwners) {
		p.Data, p.CoOwners, p.Settings = v.Data, v.CoOwners, v.OfferedSettings.Values(v.Settings)
	} else {
		p.Settings = v.OfferedSettings.Public().Values(v.Settings)
	}
	return p
}

// check refuses a proxy that its profile or this installation cannot run.
func (c *Catalog) check(n wire.NewProxy, profile world.Profile) error {
	if n.Region != "" && !slices.Contains(c.regions, n.Region) && !slices.Contains(c.regions, "") {
		return world.Invalid("region", "%q has no provider; choose from %s, or leave it out to run anywhere",
			n.Region, strings.Join(c.regions, ", "))
	}
	return profile.CheckMap(n.Map)
}

// Ended is the refusal of a proxy that has ended.
func Ended(name string) error {
	return world.Refuse(wire.ProxyEnded, "the world %q has ended; only its history is left", name)
}

// Closed is the refusal of a proxy that is closed.
func Closed(name string) error {
	return world.Refuse(wire.ProxyClosed, "the world %q is closed to joins; try again when its owner opens it", name)
}
