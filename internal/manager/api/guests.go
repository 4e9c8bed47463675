package api

import (
	"context"
	"crypto/rand"
	"regexp"
	"strings"
	"time"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// A guest's token is their only key to their saves, so it lasts.
const guestLife = 365 * 24 * time.Hour

// guestID matches the ids that newGuest makes. Nothing else tells a guest's token from another player's.
var guestID = regexp.MustCompile(`^guest-[a-z2-7]{16}$`)

var errNoGuests = world.Refuse(wire.Forbidden,
	"guests are not enabled; get a token from the studio, or set auth.guests in worldtree.yaml")

func (a *API) guestRoutes() {
	const tag = "Joining"
	route(a, op("guest", "POST /v1/guest", anyone, tag, "Sign in as a new guest, where that is enabled"), a.newGuest)
	route(a, op("renewGuest", "POST /v1/guest/renew", who{auth.Player}, tag, "Get a new token for the calling guest"),
		a.renewGuest)
}

func (a *API) newGuest(_ context.Context, by call, _ *struct{}) (*body[wire.Guest], error) {
	if !a.Config.Auth.Guests {
		return nil, errNoGuests
	}
	if wait, ok := a.guests.Take(by.address); !ok {
		return nil, world.RateLimited(wait, "too many guests have signed in from this address")
	}
	return a.signGuest("guest-" + strings.ToLower(rand.Text()[:16]))
}

// renewGuest signs with the current secret, which carries a guest over from one that is only accepted.
func (a *API) renewGuest(_ context.Context, by call, _ *struct{}) (*body[wire.Guest], error) {
	if !a.Config.Auth.Guests {
		return nil, errNoGuests
	}
	if !guestID.MatchString(by.ID) {
		return nil, world.Refuse(wire.Forbidden,
			"only a guest's token can be renewed here; get a new one from whoever made this one")
	}
	return a.signGuest(by.ID)
}

func (a *API) signGuest(player string) (*body[wire.Guest], error) {
	token, err := a.Tokens.Mint(auth.Player, player, guestLife)
	return reply(wire.Guest{Token: token, Player: player}, err)
}
