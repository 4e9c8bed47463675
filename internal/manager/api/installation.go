package api

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"math"
	"slices"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

type applying struct {
	DryRun  bool   `query:"dry_run"`
	File    string `query:"file" maxLength:"500" doc:"The file's name, for errors."`
	RawBody []byte `contentType:"application/yaml"`
}

type health struct {
	Status string `json:"status" enum:"ok"`
}

func (a *API) installationRoutes() {
	const tag = "Installation"
	a.guestRoutes()
	route(a, op("prove", "GET /v1/proof", anyone, tag,
		"Prove that the manager at a URL holds the secret, before a token is made for it"), a.prove)

	apply := op("apply", "POST /v1/apply", admins, tag, "Create or update what a worlds.yaml declares, all or nothing")
	apply.MaxBodyBytes = world.MaxYAML
	route(a, apply, func(ctx context.Context, by call, in *applying) (*body[wire.Applied], error) {
		name := world.Sanitize(cmp.Or(in.File, "worlds.yaml"))
		return reply(a.Catalog.Apply(ctx, by.Caller, name, in.RawBody, in.DryRun))
	})
	route(a, op("audit", "GET /v1/audit", admins, tag, "List who changed what, newest first"), a.audit)

	route(a, op("healthz", "GET /healthz", anyone, tag, "Say that this replica is alive"),
		func(context.Context, call, *struct{}) (*body[health], error) { return reply(health{"ok"}, nil) })
	route(a, op("readyz", "GET /readyz", anyone, tag, "Say whether this replica should get requests"),
		func(context.Context, call, *struct{}) (*body[health], error) {
			_, err := a.health.UpSince()
			select {
			case <-a.Leaving:
				err = world.Refuse(wire.Unavailable, "this replica is stopping; use another")
			default:
			}
			return reply(health{"ok"}, err)
		})
}

func (a *API) audit(ctx context.Context, _ call, in *ProxyFilter) (*body[wire.Page[wire.AuditEntry]], error) {
	proxyID, err := a.filterProxyID(ctx, *in)
	if err != nil {
		return nil, err
	}
	return page(a, "audit", in.Paging, func(after *int64, limit int) ([]wire.AuditEntry, error) {
		rows, err := a.store.Reader.AuditList(ctx, cmp.Or(orZero(after), math.MaxInt64), proxyID, limit)
		entries := make([]wire.AuditEntry, len(rows))
		for i, row := range rows {
			entries[i] = wire.AuditEntry{
				ID: row.ID, At: row.At.UTC(), Actor: row.Actor, Role: row.Role,
				Action: row.Action, ProxyID: row.ProxyID, Detail: row.Detail,
			}
		}
		return entries, cmp.Or(err, a.nameEntries(ctx, entries))
	}, func(e wire.AuditEntry) int64 { return e.ID })
}

func (a *API) nameEntries(ctx context.Context, entries []wire.AuditEntry) error {
	people := make([][]string, len(entries))
	for n, e := range entries {
		var about struct{ Player string }
		_ = json.Unmarshal(e.Detail, &about) // most are about no player
		people[n] = []string{e.Actor, about.Player}
	}
	names, err := a.Players.Names(ctx, slices.Concat(people...)...)
	for n := range entries {
		entries[n].Names = maps.Clone(names)
		maps.DeleteFunc(entries[n].Names, func(id, _ string) bool { return !slices.Contains(people[n], id) })
	}
	return err
}
