package api

import (
	"context"
	"slices"
	"strings"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

type buildPath struct {
	Name string `path:"name"`
}

func (a *API) buildRoutes() {
	const tag = "Installation"
	route(a, op("listBuilds", "GET /v1/builds", admins, tag, "List the builds, with how far each is rolled out"),
		a.listBuilds)
	route(a, op("getBuild", "GET /v1/builds/{name}", admins, tag, "Show how far a build is rolled out"),
		func(ctx context.Context, _ call, in *buildPath) (*body[wire.Build], error) {
			return reply(a.Catalog.Build(ctx, in.Name))
		})
}

func (a *API) listBuilds(ctx context.Context, _ call, in *Paging) (*body[wire.Page[wire.Build]], error) {
	return page(a, "builds", *in, func(after *string, limit int) ([]wire.Build, error) {
		builds, err := a.Catalog.Builds(ctx)
		builds = slices.DeleteFunc(builds, func(b wire.Build) bool { return b.Name <= orZero(after) })
		// Sorted again, since the database's collation may differ from the comparison with the cursor.
		slices.SortFunc(builds, func(x, y wire.Build) int { return strings.Compare(x.Name, y.Name) })
		return builds[:min(limit, len(builds))], err
	}, func(b wire.Build) string { return b.Name })
}
