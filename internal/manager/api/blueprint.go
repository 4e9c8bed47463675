package api

import (
	"context"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

func (a *API) blueprintRoutes() {
	const tag = "Hosts"
	route(a, op("getBlueprint", "GET /v1/blueprint", admins, tag, "Show which builds each host runs"),
		func(ctx context.Context, _ call, _ *struct{}) (*body[wire.Blueprint], error) {
			return reply(a.Catalog.Blueprint(ctx))
		})
	route(a, op("previewBlueprint", "POST /v1/blueprint/preview", admins, tag,
		"Say which hosts a blueprint would change, without saving it"),
		func(ctx context.Context, _ call, in *body[wire.Blueprint]) (*body[wire.BlueprintPreview], error) {
			return reply(a.Catalog.PreviewBlueprint(ctx, in.Body.Rules))
		})
	route(a, op("putBlueprint", "PUT /v1/blueprint", admins, tag,
		"Replace the blueprint, unless it has changed since the given revision"),
		func(ctx context.Context, by call, in *body[wire.Blueprint]) (*body[wire.Blueprint], error) {
			return reply(a.Catalog.PutBlueprint(ctx, by.Caller, in.Body))
		})
}
