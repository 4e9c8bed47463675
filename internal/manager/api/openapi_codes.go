package api

import (
	"net/http"
	"slices"
	"strings"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// ownCodes lists the routes, by their ids, that may give a refusal which does not follow from their roles and paths.
var ownCodes = map[wire.Code]string{
	wire.PasswordRequired: "join",
	wire.WrongPassword:    "join",
	wire.Banned:           "join",
	wire.ZoneNotOpen:      "join",
	wire.ProxyClosed:      "join",
	wire.VersionMismatch:  "join",
	wire.InMaintenance:    "join quickPlay",
	wire.PartyTooLarge:    "join giveUp quickPlay joinParty locatePlayers",
	wire.QuotaExceeded:    "join quickPlay createProxy copyProxy keepSnapshot putFolder createCharacter",
	wire.NoCharacter:      "join quickPlay",
	wire.NameTaken:        "createCharacter renameCharacter",
	wire.CharacterOnline:  "renameCharacter deleteCharacter putCharacterSave putSave",
	wire.Forbidden:        "guest listProxies",
	wire.NotFound: "audit listCollections listInstances listContainers beginMaintenance endMaintenance getParty " +
		"linkGateway linkHost",
	wire.ProxyEnded: "join updateProxy banPlayer unbanPlayer allowPlayer disallowPlayer announce addCoOwner " +
		"restoreProxy putFolder keepSnapshot copyProxy putSave",
	wire.Conflict: "join quickPlay createProxy importProxy copyProxy eraseProxy erasePlayer banPlayer allowPlayer " +
		"announce addCoOwner restoreProxy getFolder putFolder keepSnapshot deleteSnapshot typeCommand apply " +
		"putBlueprint forgetHost createParty joinParty leaveParty kickFromParty promoteInParty putSave " +
		"putCharacterSave exportProxy",
}

// codesOf lists the refusals that a route may give.
func codesOf(id, method, path string, roles who) []wire.Code {
	codes := []wire.Code{wire.Unauthenticated, wire.Invalid, wire.RateLimited, wire.Unavailable}
	if roles != nil {
		codes = append(codes, wire.Forbidden)
	}
	if method != http.MethodGet {
		codes = append(codes, wire.TooLarge)
	}
	if strings.HasPrefix(path, "/v1/link") {
		codes = append(codes, wire.InstanceOver, wire.Conflict, wire.NotFound)
	} else if strings.Contains(path, "{") {
		codes = append(codes, wire.NotFound)
	}
	for code, routes := range ownCodes {
		if slices.Contains(strings.Fields(routes), id) {
			codes = append(codes, code)
		}
	}
	return codes
}

// describeCodes is the extension x-codes, which gives each of them with its status.
func describeCodes(codes []wire.Code) map[string]any {
	described := map[wire.Code]int{}
	for _, code := range codes {
		described[code] = world.StatusOf(code)
	}
	return map[string]any{"x-codes": described}
}
