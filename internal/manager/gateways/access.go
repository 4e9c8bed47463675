package gateways

import (
	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/manager/catalog"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

var errStranger = world.Refuse(wire.Forbidden, "this address may not connect; join the world from it first")

// restricted reports whether a world lets in only the addresses that have a grant.
func restricted(public, hasPassword, allowList bool) bool { return !public || hasPassword || allowList }

// identify says as which player an address connects, given its grants with the best first. That is nobody, "", if
// the world is open to all and no banned player has joined from there. A client stays who it was while it can.
func identify(e *catalog.Entry, grants []db.GrantsAtRow, was string) (player string, _ error) {
	open := !restricted(e.Public, e.PasswordHash != "", e.AllowList)
	for _, g := range grants {
		usable := g.Valid && !g.Banned && e.CheckPlayers(auth.Caller{}, []string{g.Player}) == nil
		if usable && (player == "" || g.Player == was) {
			player = g.Player
		}
		open = open && !g.Banned
	}
	if player == "" && !open {
		return "", errStranger
	}
	return player, nil
}
