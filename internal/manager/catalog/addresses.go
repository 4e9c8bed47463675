package catalog

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/google/uuid"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/internal/world/address"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// addressesLock is shared by those who create a world, and taken alone by an apply, which so misses none.
	addressesLock = "addresses"
	// portsLock is taken to give out ports.
	portsLock = "gateway ports"
	// maxMovedWarnings bounds the addresses that an apply names as changed.
	maxMovedWarnings = 20
)

// AssignAddress gives a new proxy its address, if its build is behind the gateway. Call it last in the transaction
// that creates the proxy, since other creations wait for it.
func (c *Catalog) AssignAddress(ctx context.Context, q *db.Queries, p db.Proxy) error {
	if err := postgres.LockShared(ctx, q, addressesLock, ""); err != nil {
		return err
	}
	b, err := q.GatewayBuildOf(ctx, p.Profile)
	if postgres.Missing(err) {
		return nil
	} else if err != nil {
		return err
	}
	as, err := c.beginAssigning(ctx, q, map[string]providers.Build{b.Spec.Name: b.Spec})
	if err != nil {
		return err
	}
	return as.assign(ctx, db.AddressesOutdatedRow{
		ID: p.ID, Code: p.Code, Build: b.Spec.Name, Revision: b.Revision, Had: -1, Held: []byte("{}"),
	})
}

// assignAddresses brings every world's address into line with its build.
func (a *application) assignAddresses(ctx context.Context) error {
	builds, names := map[string]providers.Build{}, []string{}
	for name, b := range a.builds {
		if b.Gateway != nil {
			builds[name], names = b, append(names, name)
		}
	}
	if len(builds) == 0 && !a.hadGateway {
		return nil
	}
	if err := postgres.Lock(ctx, a.q, addressesLock, ""); err != nil {
		return err
	}
	if err := a.q.AddressesDropOthers(ctx, names); err != nil || len(builds) == 0 {
		return err
	}
	as, err := a.beginAssigning(ctx, a.q, builds)
	for after := uuid.Nil.String(); err == nil; {
		var worlds []db.AddressesOutdatedRow
		if worlds, err = a.q.AddressesOutdated(ctx, names, after, 4*batchSize); len(worlds) == 0 {
			a.warnings = append(a.warnings, as.moved...)
			break
		}
		after, err = worlds[len(worlds)-1].ID, as.assign(ctx, worlds...)
	}
	return err
}

// assigning gives out addresses in one transaction, which holds portsLock.
type assigning struct {
	*Catalog
	q      *db.Queries
	builds map[string]providers.Build
	pool   *address.Pool
	// moved warns of the addresses that could not be kept.
	moved []string
}

func (c *Catalog) beginAssigning(
	ctx context.Context, q *db.Queries, builds map[string]providers.Build,
) (*assigning, error) {
	for name := range builds {
		if c.gateway == nil {
			return nil, world.Refuse(wire.Invalid, "the build %q has a gateway, and this manager has none; add one to "+
				"worldtree.yaml, such as gateway: {host: play.example.com}, or remove the key from the build", name)
		}
	}
	if err := postgres.Lock(ctx, q, portsLock, ""); err != nil {
		return nil, err
	}
	taken, err := q.GatewayPortsTaken(ctx)
	return &assigning{Catalog: c, q: q, builds: builds, pool: address.NewPool(c.gateway, taken)}, err
}

func (as *assigning) assign(ctx context.Context, worlds ...db.AddressesOutdatedRow) error {
	var ids []string
	var addresses []map[string]any
	var numbers []int
	var owners, names []string
	for _, w := range worlds {
		b := as.builds[w.Build]
		ports, err := as.place(ctx, b, w)
		if err != nil {
			return err
		}
		for name, port := range ports {
			numbers, owners, names = append(numbers, port), append(owners, w.ID), append(names, name)
		}
		now := address.Address{Code: w.Code, Protocol: b.Gateway.Protocol, Port: ports[b.Gateway.Port]}
		if w.Had >= 0 && w.Had != now.Port && len(as.moved) < maxMovedWarnings {
			as.moved = append(as.moved, fmt.Sprintf("the world %q cannot keep its address with the new ports or "+
				"protocol of the build %q, and has %s; tell its players", w.Code, b.Name, now.Format(as.gateway)))
		}
		ids = append(ids, w.ID)
		addresses = append(addresses, map[string]any{
			"proxy_id": w.ID, "build": w.Build, "revision": w.Revision, "protocol": now.Protocol, "port": now.Port,
		})
	}
	rows, _ := json.Marshal(addresses) // plain values cannot fail
	if err := as.q.GatewayPortsDrop(ctx, ids); err != nil {
		return err
	}
	if err := as.q.GatewayPortsPut(ctx, numbers, owners, names); err != nil {
		return err
	}
	return as.q.AddressesPut(ctx, rows)
}

// place takes the ports of worlds that have ended only when no others are left, since players have saved those.
func (as *assigning) place(ctx context.Context, b providers.Build, w db.AddressesOutdatedRow) (map[string]int, error) {
	var held map[string]int
	if err := json.Unmarshal(w.Held, &held); err != nil {
		return nil, err
	}
	if ports, ok := as.pool.Place(b, held); ok {
		return ports, nil
	}
	freed, err := as.q.GatewayPortsReclaim(ctx)
	if err != nil {
		return nil, err
	}
	as.pool.Free(freed)
	if ports, ok := as.pool.Place(b, held); ok {
		return ports, nil
	}
	return nil, world.Refuse(wire.Conflict, "the gateway's ports %d-%d are used up, so the world %q would have no "+
		"address; end a world, or have an admin widen gateway.ports in worldtree.yaml",
		as.gateway.Ports.Low, as.gateway.Ports.High, w.Code)
}
