package catalog

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"

	"github.com/google/uuid"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/manager/quota"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Creation is a request for a new proxy. Repeating it with the same Key returns the same proxy.
type Creation struct {
	wire.NewProxy
	By           auth.Caller
	Address, Key string
	// Fill, if it is set, gives the proxy its saves, in a transaction that may take long. From names their source.
	Fill func(q *db.Queries, proxyID string) error
	From string
}

func (r Creation) payer() quota.Payer { return quota.Payer{Caller: r.By, Address: r.Address} }

// notCommitted reports whether a transaction has failed. One whose caller hung up may have committed all the same.
func notCommitted(ctx context.Context, err error) bool { return err != nil && ctx.Err() == nil }

// Create makes a proxy.
func (c *Catalog) Create(ctx context.Context, r Creation) (wire.Proxy, error) {
	if !r.By.Staff() && (r.Code != "" || r.AlwaysOn || r.Owner != "" && r.Owner != r.By.ID) {
		return wire.Proxy{}, world.Refuse(wire.Forbidden, "players cannot set code, owner or always_on; leave them out")
	}
	if r.By.Role != auth.Admin {
		r.Owner = cmp.Or(r.Owner, r.By.ID)
	}
	if r.Key != "" {
		// A replay is answered before it can count against the rate.
		key, _ := r.fingerprint()
		if earlier, err := c.store.ProxyByRequestKey(ctx, key); err == nil {
			return c.replay(ctx, r, earlier)
		} else if !postgres.Missing(err) {
			return wire.Proxy{}, err
		}
	}
	profile, err := c.admissible(ctx, r)
	if err != nil {
		return wire.Proxy{}, err
	}
	row := c.newRow(r.NewProxy, profile)
	if r.Key != "" {
		row.RequestKey, row.RequestDigest = r.fingerprint()
	}
	if r.Password != "" {
		if row.PasswordHash, err = c.passwords.Hash(ctx, r.Password); err != nil {
			return wire.Proxy{}, err
		}
	}

	charge, err := c.quotas.Create(ctx, r.payer(), row.ID)
	if err != nil {
		return wire.Proxy{}, err
	}
	var earlier db.Proxy
	transact := c.store.Tx
	if r.Fill != nil {
		transact = c.store.LongChange
	}
	err = transact(ctx, func(q *db.Queries) (err error) {
		// The lock serializes one caller's creations, so that neither the quota nor a repeated key can race.
		if err := postgres.Lock(ctx, q, "create", r.By.ID); err != nil {
			return err
		}
		if earlier, err = q.ProxyByRequestKey(ctx, row.RequestKey); !postgres.Missing(err) {
			return err
		}
		if !r.By.Staff() {
			if err := c.quotas.CheckCreate(ctx, q, r.By.ID); err != nil {
				return err
			}
		}
		return c.insert(ctx, q, r, row)
	})
	if earlier.ID != "" || notCommitted(ctx, err) {
		c.quotas.Refund(ctx, charge)
	}
	switch {
	case err != nil:
		return wire.Proxy{}, err
	case earlier.ID != "":
		if !r.By.Staff() {
			c.creates.Refund(r.Address)
		}
		return c.replay(ctx, r, earlier)
	}
	c.bus.Local(bus.Hint{Kind: bus.Due})
	c.bus.Notify(bus.Proxy, row.ID)
	return c.Get(ctx, r.By, row.ID)
}

func (c *Catalog) admissible(ctx context.Context, r Creation) (world.Profile, error) {
	if err := world.CheckProxy(r.NewProxy); err != nil {
		return world.Profile{}, err
	}
	profile, err := c.store.ProfileGet(ctx, r.Profile)
	switch {
	case postgres.Missing(err):
		return profile, world.Invalid("profile", "%q does not exist; GET /v1/profiles lists those that you may create",
			r.Profile)
	case err != nil:
		return profile, err
	case r.By.Staff():
	case !profile.PlayerCreated:
		return profile, world.Refuse(wire.Forbidden,
			"players cannot create worlds of profile %q; it needs player_created: true", r.Profile)
	default:
		if wait, ok := c.creates.Take(r.Address); !ok {
			return profile, world.RateLimited(wait, "too many worlds were created from this address")
		}
	}
	return profile, cmp.Or(c.check(r.NewProxy, profile), profile.Settings.Check(r.Settings))
}

func (c *Catalog) newRow(n wire.NewProxy, profile world.Profile) db.Proxy {
	return db.Proxy{
		ID: uuid.NewString(), Code: cmp.Or(n.Code, NewCode()),
		Name: n.Name, Description: n.Description, Profile: n.Profile,
		Mode: cmp.Or(n.Mode, profile.Mode), Map: n.Map, Region: n.Region,
		Owner: n.Owner, Public: n.Public == nil || *n.Public,
		AlwaysOn: n.AlwaysOn, EndsWithCollection: n.EndsWithCollection, EndsWithAnyInstance: n.EndsWithAnyInstance,
		Data: nilIfNull(n.Data), MaxPlayers: n.MaxPlayers, AllowList: n.AllowList, CreatedAt: c.clock.Now(),
		Settings: world.MergeSettings(nil, n.Settings),
	}
}

func nilIfNull(data json.RawMessage) []byte {
	if len(data) == 0 || string(data) == "null" {
		return nil
	}
	return data
}

// NewCode returns 60 random bits, in letters and digits that cannot be mistaken for each other.
func NewCode() string {
	const alphabet = "23456789ABCDEFGHJKLMNPQRSTUVWXYZ"
	code := make([]byte, 12)
	_, _ = rand.Read(code) // never fails
	for i, b := range code {
		code[i] = alphabet[int(b)%len(alphabet)]
	}
	return string(code)
}

func (c *Catalog) insert(ctx context.Context, q *db.Queries, r Creation, row db.Proxy) error {
	if err := Insert(ctx, q, row, "choose another"); err != nil {
		return err
	}
	if r.Fill != nil {
		if err := r.Fill(q, row.ID); err != nil {
			return err
		}
	}
	if err := c.AssignAddress(ctx, q, row); err != nil {
		return err
	}
	return c.audit.Record(ctx, q, r.By, "proxy.create", row.ID,
		map[string]any{"name": row.Name, "profile": row.Profile})
}

// fingerprint leaves the password out, since a quick hash of it would undo the slow one.
func (r Creation) fingerprint() (key, digest []byte) {
	r.Password = ""
	body, _ := json.Marshal(r.NewProxy) // it was decoded from JSON
	k, d := sha256.Sum256([]byte(string(r.By.Role)+"\n"+r.By.ID+"\n"+r.Key)), sha256.Sum256(append(body, r.From...))
	return k[:], d[:]
}

func (c *Catalog) replay(ctx context.Context, r Creation, earlier db.Proxy) (wire.Proxy, error) {
	if _, digest := r.fingerprint(); !bytes.Equal(digest, earlier.RequestDigest) {
		return wire.Proxy{}, world.Invalid("Idempotency-Key", "was used for a different request; use a new key")
	}
	return c.Get(ctx, r.By, earlier.ID)
}
