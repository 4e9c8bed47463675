package world

import (
	"cmp"
	"net/http"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

var statuses = map[wire.Code]int{
	wire.Unauthenticated:  http.StatusUnauthorized,
	wire.PasswordRequired: http.StatusForbidden,
	wire.WrongPassword:    http.StatusForbidden,
	wire.Banned:           http.StatusForbidden,
	wire.ZoneNotOpen:      http.StatusForbidden,
	wire.Forbidden:        http.StatusForbidden,
	wire.NotFound:         http.StatusNotFound,
	wire.MethodNotAllowed: http.StatusMethodNotAllowed,
	wire.Conflict:         http.StatusConflict,
	wire.NameTaken:        http.StatusConflict,
	wire.CharacterOnline:  http.StatusConflict,
	wire.NoCharacter:      http.StatusUnprocessableEntity,
	wire.ProxyClosed:      http.StatusConflict,
	wire.InMaintenance:    http.StatusConflict,
	wire.QuotaExceeded:    http.StatusForbidden,
	wire.VersionMismatch:  http.StatusConflict,
	wire.ProxyEnded:       http.StatusGone,
	wire.InstanceOver:     http.StatusGone,
	wire.TooLarge:         http.StatusRequestEntityTooLarge,
	wire.Invalid:          http.StatusUnprocessableEntity,
	wire.PartyTooLarge:    http.StatusUnprocessableEntity,
	wire.RateLimited:      http.StatusTooManyRequests,
	wire.Unavailable:      http.StatusServiceUnavailable,
	wire.BadTicket:        http.StatusForbidden,
	wire.Internal:         http.StatusInternalServerError,
}

// StatusOf is a refusal's HTTP status. The link's other codes, such as stale_visit or a travel's full, are conflicts.
func StatusOf(code wire.Code) int { return cmp.Or(statuses[code], http.StatusConflict) }
