package catalog

import (
	"context"
	"encoding/json"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Insert stores a new proxy, if its build can enforce its restrictions. A taken code is refused with that remedy.
func Insert(ctx context.Context, q *db.Queries, p db.Proxy, remedy string) error {
	if err := CheckRestriction(ctx, q, p.ID, p.Profile, addedRestriction(db.Proxy{}, p)); err != nil {
		return err
	}
	err := insertAll(ctx, q, p)
	if postgres.Violates(err, "proxy_code") {
		return world.Refuse(wire.Conflict, "the code %q is taken, perhaps by a proxy that has ended; %s",
			p.Code, remedy)
	}
	if err != nil || !p.AlwaysOn {
		return err
	}
	return q.AgendaEnqueue(ctx, []string{p.ID})
}

func encodeSettings(p db.Proxy) []byte {
	text, _ := json.Marshal(p.Settings) // they were decoded from JSON
	return text
}

func insertAll(ctx context.Context, q *db.Queries, proxies ...db.Proxy) error {
	var all db.ProxiesCreateParams
	for _, p := range proxies {
		all.Ids = append(all.Ids, p.ID)
		all.Codes = append(all.Codes, p.Code)
		all.Names = append(all.Names, p.Name)
		all.Descriptions = append(all.Descriptions, p.Description)
		all.Profiles = append(all.Profiles, p.Profile)
		all.Modes = append(all.Modes, p.Mode)
		all.Maps = append(all.Maps, p.Map)
		all.Regions = append(all.Regions, p.Region)
		all.Owners = append(all.Owners, p.Owner)
		all.Public = append(all.Public, p.Public)
		all.PasswordHashes = append(all.PasswordHashes, p.PasswordHash)
		all.AllowList = append(all.AllowList, p.AllowList)
		all.AlwaysOn = append(all.AlwaysOn, p.AlwaysOn)
		all.MaxPlayers = append(all.MaxPlayers, p.MaxPlayers)
		all.EndsWithCollection = append(all.EndsWithCollection, p.EndsWithCollection)
		all.EndsWithAnyInstance = append(all.EndsWithAnyInstance, p.EndsWithAnyInstance)
		all.Data = append(all.Data, p.Data)
		all.CreatedAt = append(all.CreatedAt, p.CreatedAt)
		all.Settings = append(all.Settings, encodeSettings(p))
		all.RequestKeys = append(all.RequestKeys, p.RequestKey)
		all.RequestDigests = append(all.RequestDigests, p.RequestDigest)
	}
	return q.ProxiesCreate(ctx, all)
}

// updateAll stores proxies that the caller has locked, and returns them with their new revisions, in any order.
func updateAll(ctx context.Context, q *db.Queries, proxies ...db.Proxy) ([]db.Proxy, error) {
	var all db.ProxiesUpdateParams
	for _, p := range proxies {
		all.Ids = append(all.Ids, p.ID)
		all.Names = append(all.Names, p.Name)
		all.Descriptions = append(all.Descriptions, p.Description)
		all.Profiles = append(all.Profiles, p.Profile)
		all.Modes = append(all.Modes, p.Mode)
		all.Maps = append(all.Maps, p.Map)
		all.Regions = append(all.Regions, p.Region)
		all.Owners = append(all.Owners, p.Owner)
		all.Public = append(all.Public, p.Public)
		all.PasswordHashes = append(all.PasswordHashes, p.PasswordHash)
		all.AllowList = append(all.AllowList, p.AllowList)
		all.Closed = append(all.Closed, p.Closed)
		all.AlwaysOn = append(all.AlwaysOn, p.AlwaysOn)
		all.EndsWithCollection = append(all.EndsWithCollection, p.EndsWithCollection)
		all.EndsWithAnyInstance = append(all.EndsWithAnyInstance, p.EndsWithAnyInstance)
		all.Data = append(all.Data, p.Data)
		all.MaxPlayers = append(all.MaxPlayers, p.MaxPlayers)
		all.Settings = append(all.Settings, encodeSettings(p))
	}
	return q.ProxiesUpdate(ctx, all)
}
