package api_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/manager"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestAGuestRenewsAcrossARotation(t *testing.T) {
	t.Parallel()
	const renew, next = "POST /v1/guest/renew", "the next secret, also of 32 bytes or more"
	s := newSite(t, func(o *manager.Options) { o.Config.Auth.Guests = true })
	first := as[wire.Guest](s.do("", "POST /v1/guest", nil))
	s.do(tokenFor(t, auth.Player, first.Player, -time.Minute), renew, nil).refused(401, wire.Unauthenticated)
	for _, other := range []string{"ann", "guest-7", "studio:" + first.Player, first.Player + "x"} {
		s.do(token(t, auth.Player, other), renew, nil).refused(403, wire.Forbidden)
	}
	s.do(token(t, auth.Admin, first.Player), renew, nil).refused(403, wire.Forbidden)

	s.options.Secret, s.options.AcceptedSecrets = next, []string{secret}
	renewed := as[wire.Guest](s.replica().do(tokenFor(t, auth.Player, first.Player, time.Minute), renew, nil))
	tokens, err := auth.New(next)
	require.NoError(t, err)
	holder, err := tokens.Verify(renewed.Token)
	require.NoError(t, err)
	require.Equal(t, []string{first.Player, first.Player}, []string{renewed.Player, holder.ID})
	require.Greater(t, time.Until(holder.Expires), 364*24*time.Hour)

	s.options.AcceptedSecrets, s.options.Config.Auth.Guests = nil, false
	rotated := s.replica()
	rotated.do(first.Token, "GET /v1/me", nil).refused(401, wire.Unauthenticated)
	rotated.do(renewed.Token, "GET /v1/me", nil).is(200)
	rotated.do(renewed.Token, renew, nil).refused(403, wire.Forbidden)
}
