package api

import (
	"cmp"
	"context"

	"github.com/worldtree/worldtree/internal/manager/catalog"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// PlayerPath names a player of a proxy in a route.
type PlayerPath struct {
	ProxyPath
	Player string `path:"player" doc:"The player's id, percent-encoded."`
}

type ruling struct {
	PlayerPath
	Body *wire.Grounds
}

func (in *ruling) by(by call) catalog.Ruling {
	return catalog.Ruling{By: by.Caller, Proxy: in.Proxy, Player: in.Player, Reason: orZero(in.Body).Reason}
}

type listingPlayers struct {
	ProxyPath
	Paging
}

type kickingUnticketed struct {
	ProxyPath
	Body wire.UnticketedKick
}

type announcing struct {
	ProxyPath
	Key  string `header:"Idempotency-Key" maxLength:"256" doc:"A repeated request with the same key is announced once."`
	Body wire.Announcement
}

func (a *API) ownerRoutes() {
	const tag = "Owners"
	route(a, op("listPlayers", "GET /v1/proxies/{proxy}/players", signedIn, tag, "List who is in a world that you own"),
		func(ctx context.Context, by call, in *listingPlayers) (*body[wire.Page[wire.Visitor]], error) {
			mark := func(v wire.Visitor) string { return v.Player }
			return byPlayer(ctx, a, by, "players", in, a.Catalog.Visitors, mark)
		})
	route(a, op("kickPlayer", "POST /v1/proxies/{proxy}/players/{player}/kick", signedIn, tag,
		"Put a player out; they may join again"), a.kickPlayer)

	route(a, op("listUnticketed", "GET /v1/proxies/{proxy}/unticketed", signedIn, tag,
		"List the reported names of players without tickets"),
		func(ctx context.Context, by call, in *listingPlayers) (*body[wire.Page[wire.UnticketedPlayer]], error) {
			return byPlayer(ctx, a, by, "unticketed", in, a.Catalog.Unticketed, catalog.UnticketedMark)
		})
	// The name is in the body, since a game may allow one, such as "..", that no path can carry.
	route(a, op("kickUnticketed", "POST /v1/proxies/{proxy}/unticketed/kick", signedIn, tag,
		"Have a game disconnect a name that it reports"),
		func(ctx context.Context, by call, in *kickingUnticketed) (*struct{}, error) {
			r := catalog.Ruling{By: by.Caller, Proxy: in.Proxy, Player: in.Body.Name, Reason: in.Body.Reason}
			return nil, a.Catalog.KickUnticketed(ctx, r)
		})

	route(a, op("listBans", "GET /v1/proxies/{proxy}/bans", signedIn, tag, "List the banned players"),
		a.listRules(catalog.Ban))
	route(a, op("banPlayer", "PUT /v1/proxies/{proxy}/bans/{player}", signedIn, tag,
		"Put a player out and keep them out"), a.banPlayer)
	route(a, op("unbanPlayer", "DELETE /v1/proxies/{proxy}/bans/{player}", signedIn, tag, "Lift a ban"),
		a.deleteRule(catalog.Ban))

	route(a, op("listAllowed", "GET /v1/proxies/{proxy}/allowed", signedIn, tag, "Read the allow list"),
		a.listRules(catalog.Allow))
	route(a, op("allowPlayer", "PUT /v1/proxies/{proxy}/allowed/{player}", signedIn, tag,
		"Add a player to the allow list"),
		func(ctx context.Context, by call, in *ruling) (*struct{}, error) {
			_, err := a.Catalog.PutRule(ctx, catalog.Allow, in.by(by))
			return nil, err
		})
	route(a, op("disallowPlayer", "DELETE /v1/proxies/{proxy}/allowed/{player}", signedIn, tag,
		"Take a player off the allow list"), a.deleteRule(catalog.Allow))

	route(a, op("listRecent", "GET /v1/proxies/{proxy}/recent", signedIn, tag,
		"List who has been in a world that you own, the latest first"), a.listRecent)

	route(a, op("listCoOwners", "GET /v1/proxies/{proxy}/co-owners", signedIn, tag, "List the co-owners"),
		a.listCoOwners)
	route(a, op("addCoOwner", "PUT /v1/proxies/{proxy}/co-owners/{player}", signedIn, tag,
		"Let a player do all that you can, but end the world and choose its co-owners"),
		func(ctx context.Context, by call, in *PlayerPath) (*struct{}, error) {
			return nil, a.Catalog.AddCoOwner(ctx, catalog.Ruling{By: by.Caller, Proxy: in.Proxy, Player: in.Player})
		})
	route(a, op("removeCoOwner", "DELETE /v1/proxies/{proxy}/co-owners/{player}", signedIn, tag,
		"Remove a co-owner, or stop being one"),
		func(ctx context.Context, by call, in *PlayerPath) (*struct{}, error) {
			return nil, a.Catalog.RemoveCoOwner(ctx, catalog.Ruling{By: by.Caller, Proxy: in.Proxy, Player: in.Player})
		})

	route(a, op("announce", "POST /v1/proxies/{proxy}/announce", signedIn, tag,
		"Send a message to every shard of a running world"),
		func(ctx context.Context, by call, in *announcing) (*struct{}, error) {
			return nil, a.Catalog.Tell(ctx, by.Caller, in.Proxy, in.Body.Message, in.Key)
		})
}

func (a *API) listRecent(
	ctx context.Context, by call, in *listingPlayers,
) (*body[wire.Page[wire.RecentPlayer]], error) {
	p, err := a.Catalog.Moderated(ctx, by.Caller, in.Proxy)
	if err != nil {
		return nil, err
	}
	return page(a, "recent", in.Paging, func(after *wire.RecentPlayer, limit int) ([]wire.RecentPlayer, error) {
		return a.Catalog.Recent(ctx, p.ID, after, limit)
	}, func(r wire.RecentPlayer) wire.RecentPlayer { return wire.RecentPlayer{Player: r.Player, At: r.At} })
}

func (a *API) listCoOwners(ctx context.Context, by call, in *ProxyPath) (*body[wire.Page[wire.Person]], error) {
	p, err := a.Catalog.Managed(ctx, by.Caller, in.Proxy)
	if err != nil {
		return nil, err
	}
	names, err := a.Players.Names(ctx, p.CoOwners...)
	people := make([]wire.Person, len(p.CoOwners))
	for n, player := range p.CoOwners {
		people[n] = wire.Person{Player: player, Name: names[player]}
	}
	return reply(wire.Page[wire.Person]{Items: people}, err)
}

func (a *API) kickPlayer(ctx context.Context, by call, in *ruling) (*struct{}, error) {
	r := in.by(by)
	p, err := a.Catalog.Authorize(ctx, r)
	if err != nil {
		return nil, err
	}
	if err := a.Catalog.AuditRuling(ctx, a.store.Queries, "player.kick", p.ID, r); err != nil {
		return nil, err
	}
	return nil, a.putOut(ctx, p.ID, "kicked", r)
}

func (a *API) banPlayer(ctx context.Context, by call, in *ruling) (*struct{}, error) {
	r := in.by(by)
	proxyID, err := a.Catalog.PutRule(ctx, catalog.Ban, r)
	if err != nil {
		return nil, err
	}
	return nil, a.putOut(ctx, proxyID, "banned", r)
}

// putOut lets the player's game save them before it closes their connections.
func (a *API) putOut(ctx context.Context, proxyID, word string, r catalog.Ruling) error {
	err := a.Links.Kick(ctx, proxyID, r.Player, evictionReason(word, r))
	return cmp.Or(err, a.Gateways.Kick(ctx, proxyID, r.Player))
}

// evictionReason puts the manager's word first, so that an owner's text cannot pass for another reason.
func evictionReason(word string, r catalog.Ruling) string {
	if r.Reason == "" {
		return word
	}
	return word + ": " + r.Reason
}

func (a *API) deleteRule(rule catalog.Rule) func(context.Context, call, *PlayerPath) (*struct{}, error) {
	return func(ctx context.Context, by call, in *PlayerPath) (*struct{}, error) {
		return nil, a.Catalog.DeleteRule(ctx, rule, catalog.Ruling{By: by.Caller, Proxy: in.Proxy, Player: in.Player})
	}
}

func (a *API) listRules(
	rule catalog.Rule,
) func(context.Context, call, *listingPlayers) (*body[wire.Page[wire.AccessRule]], error) {
	read := func(ctx context.Context, proxyID, after string, limit int) ([]wire.AccessRule, error) {
		return a.Catalog.Rules(ctx, proxyID, rule, after, limit)
	}
	return func(ctx context.Context, by call, in *listingPlayers) (*body[wire.Page[wire.AccessRule]], error) {
		return byPlayer(ctx, a, by, string(rule), in, read, func(r wire.AccessRule) string { return r.Player })
	}
}

// byPlayer reads one page of an owner's list, which runs in the order of the players' ids.
func byPlayer[Item any](ctx context.Context, a *API, by call, list string, in *listingPlayers,
	read func(ctx context.Context, proxyID, after string, limit int) ([]Item, error), mark func(Item) string,
) (*body[wire.Page[Item]], error) {
	p, err := a.Catalog.Moderated(ctx, by.Caller, in.Proxy)
	if err != nil {
		return nil, err
	}
	return page(a, list, in.Paging, func(after *string, limit int) ([]Item, error) {
		return read(ctx, p.ID, orZero(after), limit)
	}, mark)
}
