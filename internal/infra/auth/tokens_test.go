package auth_test

import (
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const secret = "0123456789abcdef0123456789abcdef"

func TestTokens(t *testing.T) {
	_, err := auth.New(secret[1:])
	require.ErrorContains(t, err, "openssl rand")
	tokens, err := auth.New(secret)
	require.NoError(t, err)
	require.True(t, auth.Caller{}.Anonymous())

	for role, staff := range map[auth.Role]bool{auth.Player: false, auth.Service: true, auth.Admin: true, auth.Registry: false, auth.Host: false} {
		token, err := tokens.Mint(role, "p1", time.Hour)
		require.NoError(t, err)
		caller, err := tokens.Verify(token)
		require.NoError(t, err)
		require.Equal(t, auth.Caller{ID: "p1", Role: role, Expires: caller.Expires}, caller)
		require.WithinDuration(t, time.Now().Add(time.Hour), caller.Expires, time.Minute)
		require.Equal(t, staff, caller.Staff())
		require.False(t, caller.Anonymous())
	}
	_, err = tokens.Mint("root", "p1", time.Hour)
	require.ErrorContains(t, err, "role must be")
	_, err = tokens.Mint(auth.Player, "", time.Hour)
	require.ErrorContains(t, err, "sub")
}

func TestTokensSignedElsewhere(t *testing.T) {
	tokens, err := auth.New(secret)
	require.NoError(t, err)
	type claims = jwt.MapClaims
	sign := func(method jwt.SigningMethod, key any, c claims) string {
		token, err := jwt.NewWithClaims(method, c).SignedString(key)
		require.NoError(t, err)
		return token
	}
	hs256 := func(c claims) string { return sign(jwt.SigningMethodHS256, []byte(secret), c) }
	later := time.Now().Add(time.Hour).Unix()
	good := claims{"sub": "p1", "exp": later}

	caller, err := tokens.Verify(hs256(good))
	require.NoError(t, err)
	require.Equal(t, auth.Player, caller.Role)

	for name, tc := range map[string]struct{ token, want string }{
		"garbage":       {"a.b.c", "malformed"},
		"huge":          {strings.Repeat("x", 9000), "8 KiB"},
		"other key":     {sign(jwt.SigningMethodHS256, []byte(secret+"x"), good), "wrong key"},
		"HS512":         {sign(jwt.SigningMethodHS512, []byte(secret), good), "HS256"},
		"unsigned":      {sign(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, good), "HS256"},
		"expired":       {hs256(claims{"sub": "p1", "exp": 1}), "expired"},
		"early":         {hs256(claims{"sub": "p1", "exp": later, "nbf": later}), "not valid yet"},
		"no exp":        {hs256(claims{"sub": "p1"}), "exp"},
		"no sub":        {hs256(claims{"exp": later}), "sub"},
		"NUL in sub":    {hs256(claims{"sub": "a\x00", "exp": later}), "sub"},
		"long sub":      {hs256(claims{"sub": strings.Repeat("x", 257), "exp": later}), "sub"},
		"number as sub": {hs256(claims{"sub": 7, "exp": later}), "malformed"},
		"unknown role":  {hs256(claims{"sub": "p1", "exp": later, "role": "root"}), "unknown role"},
		"link token":    {auth.NewLinks([]byte(secret)).Mint("i", "c"), "wrong kind"},
	} {
		t.Run(name, func(t *testing.T) {
			caller, err := tokens.Verify(tc.token)
			require.Equal(t, wire.Unauthenticated, world.CodeOf(err))
			require.ErrorContains(t, err, tc.want)
			require.NotContains(t, err.Error(), tc.token)
			require.True(t, caller.Anonymous())
		})
	}
}

func TestLinks(t *testing.T) {
	links := auth.NewLinks([]byte(secret))
	instance, container, err := links.Verify(links.Mint("i", "c"))
	require.NoError(t, err)
	require.Equal(t, []string{"i", "c"}, []string{instance, container})

	tokens, err := auth.New(secret)
	require.NoError(t, err)
	admin, err := tokens.Mint(auth.Admin, "i", time.Hour)
	require.NoError(t, err)
	for _, token := range []string{"", admin, links.Mint("i", ""), auth.NewLinks([]byte("other")).Mint("i", "c")} {
		_, _, err := links.Verify(token)
		require.Equal(t, wire.Unauthenticated, world.CodeOf(err))
	}
}

func TestAcceptedSecretsVerifyAndSignNothing(t *testing.T) {
	first, second := strings.Repeat("a", 32), strings.Repeat("b", 32)
	for _, list := range []string{first + "," + second, " " + first + " , " + second + ",\n", `["` + first + `", "` + second + `"]`} {
		accepted, err := auth.SplitSecrets(list)
		require.NoError(t, err)
		require.Equal(t, []string{first, second}, accepted)
	}
	_, err := auth.SplitSecrets("[" + first)
	require.ErrorContains(t, err, "JSON array")
	_, err = auth.New(secret, first, "hunter2")
	require.ErrorContains(t, err, "secret 2 of WORLDTREE_ACCEPTED_SECRETS")
	require.NotContains(t, err.Error(), "hunter2")

	both, err := auth.New(secret, first, second)
	require.NoError(t, err)
	old, err := auth.New(second)
	require.NoError(t, err)
	verify := func(minter, verifier *auth.Tokens, life time.Duration) error {
		token, err := minter.Mint(auth.Player, "ada", life)
		require.NoError(t, err)
		_, err = verifier.Verify(token)
		return err
	}
	require.NoError(t, verify(old, both, time.Hour))
	require.ErrorContains(t, verify(old, both, -time.Hour), "expired")
	require.ErrorContains(t, verify(both, old, time.Hour), "wrong key")
}

func TestATokenCanPinRegions(t *testing.T) {
	tokens, err := auth.New(secret)
	require.NoError(t, err)
	for _, role := range []auth.Role{auth.Host, auth.Registry} {
		token, err := tokens.Mint(role, "m1", time.Hour, "eu", "us")
		require.NoError(t, err)
		by, err := tokens.Verify(token)
		require.NoError(t, err)
		for region, may := range map[string]bool{"eu": true, "us": true, "asia": false, "": false} {
			require.Equal(t, may, by.MayName(region), region)
		}
	}
	require.True(t, auth.Caller{Role: auth.Host}.MayName("asia"), "a token with no pin")
	_, err = tokens.Mint(auth.Admin, "me", time.Hour, "eu")
	require.ErrorContains(t, err, "only for the roles host and registry")
	_, err = tokens.Mint(auth.Host, "m1", time.Hour, "")
	require.ErrorContains(t, err, "region")

	verify := func(role auth.Role, regions any) error {
		claims := jwt.MapClaims{"sub": "m1", "exp": time.Now().Add(time.Hour).Unix(), "role": role, "regions": regions}
		token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(secret))
		require.NoError(t, err)
		_, err = tokens.Verify(token)
		return err
	}
	for _, unclear := range []any{"eu", []string{}, []int{1}, nil} {
		require.ErrorContains(t, verify(auth.Host, unclear), "list of names", "%v must not mean any region", unclear)
		require.NoError(t, verify(auth.Player, unclear), "a player's claim of that name is the studio's own")
	}
}
