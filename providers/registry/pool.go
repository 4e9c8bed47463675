package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"net/netip"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	allocateTimeout = 20 * time.Second
	// maxRefusals keeps a payload that every server refuses from emptying the pool.
	maxRefusals = 10
)

// Pool is the waiting servers of all of an installation's registries, of which there may be none.
type Pool struct {
	Backend   *backend.Backend
	Providers []*Provider
}

// providerOf returns the registry of a region, or else the first.
func (pool Pool) providerOf(region string) (*Provider, error) {
	if len(pool.Providers) == 0 {
		return nil, world.Refuse(wire.NotFound,
			"there is no registry; add a provider of the kind registry to worldtree.yaml")
	}
	for _, p := range pool.Providers {
		if region != "" && p.options.Region == region {
			return p, nil
		}
	}
	return pool.Providers[0], nil
}

// Register adds a server. Whatever was at its address before, waiting or claimed, has ended.
func (pool Pool) Register(ctx context.Context, by auth.Caller, r wire.Registration) (none wire.Registered, _ error) {
	address, err := parseAddress(r.Address)
	if err = cmp.Or(err, checkRegistration(r)); err != nil {
		return none, err
	}
	p, err := pool.providerOf(r.Region)
	if err == nil && r.Callback != nil {
		err = networks(p.options.CallbackNetworks).check(ctx, *r.Callback)
	}
	if err != nil {
		return none, err
	}

	row := p.rowOf(address, by.ID, r)
	if !by.MayName(row.Region) {
		return none, world.Refuse(wire.Forbidden, "this token does not allow the region %q; "+
			"name one that it does, or make another with `worldtree token --region`", row.Region)
	}
	var replaced []string
	err = pool.Backend.Store.Tx(ctx, func(q *db.Queries) (err error) {
		if err = postgres.Lock(ctx, q, "registry", row.Address); err != nil {
			return err
		}
		if err = checkHolder(ctx, q, by, address); err != nil {
			return err
		}
		// This waits for a Start that is taking the old entry, so the next statement sees its claim.
		if err = q.RegistryRemove(ctx, row.Address); err != nil {
			return err
		}
		if replaced, err = q.RegistryReplace(ctx, row.Address); err != nil {
			return err
		}
		return q.RegistryAdd(ctx, row)
	})
	if err != nil {
		return none, err
	}
	pool.Backend.Bus.Notify(bus.Sweep, replaced...)
	pool.Backend.Bus.Notify(bus.Registered, p.options.Name)
	return wire.Registered{Address: row.Address, Timeout: row.Timeout}, nil
}

// checkHolder keeps a token that is pinned to regions away from others' servers, which may be in any region.
func checkHolder(ctx context.Context, q *db.Queries, by auth.Caller, address netip.AddrPort) error {
	if !by.Pinned() {
		return nil
	}
	held, err := q.RegistryHeldByAnother(ctx, address.String(), by.ID)
	if held {
		return world.Refuse(wire.Forbidden, "another token's server is at this address; "+
			"use a token with the same sub, or wait until that server has expired or ended")
	}
	return err
}

func (p *Provider) rowOf(address netip.AddrPort, subject string, r wire.Registration) db.RegistryAddParams {
	ports := map[string]int{"game": int(address.Port())}
	maps.Copy(ports, r.Ports)
	region := cmp.Or(r.Region, p.options.Region)
	callback := cmp.Or(r.Callback, &wire.Callback{})
	timeout := *cmp.Or(r.Timeout, new(defaultTimeout))
	return db.RegistryAddParams{
		Address: address.String(), Provider: p.options.Name, Region: region, Priority: *r.Priority, Subject: subject,
		Attributes: encodeAttributes(r.Attributes), Ports: encode(ports),
		CallbackUrl: callback.URL, CallbackToken: callback.Token,
		Timeout: timeout, ExpiresAt: p.backend.Clock.Now().Add(time.Duration(timeout) * time.Second),
		Lines: linesOf(p.options.Name, region, r.Attributes),
	}
}

// KeepAlive renews a server's entry, or refuses with wire.NotFound. The refusal comes with
// an assignment if one waits for that server and subject.
func (pool Pool) KeepAlive(ctx context.Context, by auth.Caller, at string, k wire.KeepAlive) (*wire.Assignment, error) {
	address, err := parseAddress(at)
	if err = cmp.Or(err, checkTimeout(k.Timeout)); err != nil {
		return nil, err
	}
	b := pool.Backend
	if err := checkHolder(ctx, b.Store.Queries, by, address); err != nil {
		return nil, err
	}
	kept, err := b.Store.RegistryKeepAlive(ctx, *cmp.Or(k.Timeout, new(0)), b.Clock.Now(), address.String())
	if err != nil || kept == 1 {
		return nil, err
	}
	text, err := b.Store.RegistryAssignment(ctx, address.String(), by.ID)
	if postgres.Missing(err) {
		return nil, world.Refuse(wire.NotFound,
			"this server was allocated, has expired or never registered; register it again once it is free")
	} else if err != nil {
		return nil, err
	}
	var a wire.Assignment
	if err := json.Unmarshal(text, &a); err != nil {
		return nil, err
	}
	return &a, world.Refuse(wire.NotFound, "this server was allocated; link with the assignment in payload")
}

// Deregister removes a server if it is waiting. It ends no instance.
func (pool Pool) Deregister(ctx context.Context, by auth.Caller, at string) error {
	address, err := parseAddress(at)
	if err != nil {
		return err
	}
	if err := checkHolder(ctx, pool.Backend.Store.Queries, by, address); err != nil {
		return err
	}
	return pool.Backend.Store.RegistryRemove(ctx, address.String())
}

// Allocate hands a server to a caller who wants no instance on it, or refuses with wire.NoCapacity.
func (pool Pool) Allocate(ctx context.Context, a wire.Allocate) (none wire.Allocated, _ error) {
	p, err := pool.providerOf(a.Region)
	if err = cmp.Or(checkFilter(a.Region, a.Attributes), err); err != nil {
		return none, err
	}
	if len(a.Payload) == 0 || string(a.Payload) == "null" {
		a.Payload = []byte("{}")
	}
	ctx, cancel := context.WithTimeout(ctx, allocateTimeout)
	defer cancel()
	f := filter{p.options.Name, new(cmp.Or(a.Region, p.options.Region)), a.Attributes}
	for refusals := 0; refusals < maxRefusals && !outOfTime(ctx); {
		s, err := p.take(ctx, pool.Backend.Store.Queries, f)
		if errors.Is(err, providers.ErrNoCapacity) {
			return none, world.Refuse(wire.NoCapacity, "%s; try again shortly, or start more servers", err)
		} else if err != nil {
			return none, err
		}
		var reply json.RawMessage
		if s.CallbackURL != "" {
			reply, err = p.call(ctx, s, a.Payload)
		}
		if err == nil {
			address, err := netip.ParseAddrPort(s.Address)
			return wire.Allocated{
				Address: s.Address, IP: address.Addr().String(), Ports: s.Ports, Token: s.CallbackToken, Payload: reply,
			}, err
		} else if !errors.Is(err, errNotDialled) {
			refusals++
		}
	}
	return none, world.Refuse(wire.NoCapacity, "the servers that were tried did not accept their callbacks; "+
		"check the payload and the servers, and try again")
}

// Servers lists the waiting servers whose addresses come after one.
func (pool Pool) Servers(ctx context.Context, after string, limit int) ([]wire.RegisteredServer, error) {
	now := pool.Backend.Clock.Now()
	rows, err := pool.Backend.Store.Reader.RegistryList(ctx, after, now, limit)
	servers := make([]wire.RegisteredServer, len(rows))
	for i, row := range rows {
		servers[i] = wire.RegisteredServer{
			Address: row.Address, Provider: row.Provider, Region: row.Region,
			Priority: row.Priority, HasCallback: row.HasCallback,
			ExpiresIn: int(math.Ceil(row.ExpiresAt.Sub(now).Seconds())),
		}
		err = errors.Join(err,
			json.Unmarshal(row.Attributes, &servers[i].Attributes), json.Unmarshal(row.Ports, &servers[i].Ports))
	}
	return servers, err
}
