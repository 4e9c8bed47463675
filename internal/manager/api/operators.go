package api

import (
	"context"

	"github.com/worldtree/worldtree/internal/manager/catalog"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// MaintenanceScope is the query that says what a maintenance covers.
type MaintenanceScope struct {
	Proxy   string `query:"proxy" doc:"One world's id or code."`
	Profile string `query:"profile" doc:"The worlds of one profile. With neither, all worlds."`
}

type beginningMaintenance struct {
	MaintenanceScope
	Body wire.Announcement
}

type announcingToAll struct {
	Profile string `query:"profile" doc:"Only the worlds of this profile."`
	Body    wire.Announcement
}

func (a *API) operatorRoutes() {
	const tag = "Installation"
	route(a, op("announceToAll", "POST /v1/announce", staff, tag, "Send a message to every world that is awake"),
		func(ctx context.Context, by call, in *announcingToAll) (*body[wire.Announced], error) {
			return reply(a.Catalog.TellAll(ctx, by.Caller, in.Profile, in.Body.Message))
		})
	route(a, op("listMaintenance", "GET /v1/maintenance", staff, tag, "List the maintenances that are under way"),
		func(ctx context.Context, _ call, in *Paging) (*body[wire.Page[wire.Maintenance]], error) {
			return page(a, "maintenance", *in, func(after *wire.Maintenance, limit int) ([]wire.Maintenance, error) {
				return a.Catalog.Maintenances(ctx, after, limit)
			}, func(m wire.Maintenance) wire.Maintenance {
				return wire.Maintenance{ProxyID: m.ProxyID, Profile: m.Profile}
			})
		})
	route(a, op("beginMaintenance", "PUT /v1/maintenance", admins, tag, "Refuse players' joins with a message"),
		func(ctx context.Context, by call, in *beginningMaintenance) (*struct{}, error) {
			return nil, a.Catalog.BeginMaintenance(ctx, by.Caller, catalog.Scope(in.MaintenanceScope), in.Body.Message)
		})
	route(a, op("endMaintenance", "DELETE /v1/maintenance", admins, tag, "End a maintenance"),
		func(ctx context.Context, by call, in *MaintenanceScope) (*struct{}, error) {
			return nil, a.Catalog.EndMaintenance(ctx, by.Caller, catalog.Scope(*in))
		})
}
