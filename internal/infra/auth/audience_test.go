package auth_test

import (
	"testing"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/testkit/leaks"
)

func TestMain(m *testing.M) { leaks.Main(m) }

func TestAnAccessTokenNamesItsAudienceInClientID(t *testing.T) {
	o := newOutside(t, `
  - {name: ids, algorithm: RS256, jwks_url: "JWKS", issuer: "https://id.test/", audience: game}
  - name: cognito
    algorithm: RS256
    jwks_url: "JWKS"
    issuer: https://id.test/
    audience: app
    audience_claim: client_id
    required_claims: {token_use: access}
    admin_when: {"cognito:groups": ops}
`)
	o.publish(jose.JSONWebKey{Key: &rsaKey().PublicKey, KeyID: "k"})
	for want, claims := range map[string]jwt.MapClaims{
		"player cognito:ada":           {"aud": nil, "client_id": "app", "token_use": "access"},
		"admin cognito:ada":            {"aud": nil, "client_id": "app", "token_use": "access", "cognito:groups": []string{"ops"}},
		"audience_claim: client_id":    {"aud": nil, "client_id": "game", "token_use": "access"},
		"is of no issuer":              {"aud": "app", "token_use": "access"},
		"lacks the value of token_use": {"aud": nil, "client_id": "app"},
	} {
		require.Contains(t, o.judge(signed(jwt.SigningMethodRS256, rsaKey(), "k", claims)), want)
	}

	_, err := config.Parse("c.yaml", []byte("auth: {issuers: [{name: a, algorithm: HS256, secret_env: KEY, audience_claim: client_id}]}"))
	require.ErrorContains(t, err, "needs an audience")
}
