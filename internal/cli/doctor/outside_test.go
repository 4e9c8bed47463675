package doctor_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-jose/go-jose/v4"
	"github.com/stretchr/testify/require"
)

func TestIssuersAndWebhooks(t *testing.T) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	keys := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			t.Error("doctor sent an event")
		}
		_ = json.NewEncoder(w).Encode(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: &key.PublicKey}}})
	}))
	defer keys.Close()
	t.Setenv("GOOD", strings.Repeat("hunter2", 8))
	t.Setenv("SAME", strings.Repeat("hunter2", 8))
	t.Setenv("DEFAULT", "defaultencryptionkey")
	o := options(t, "process")
	o.Config = file(t, strings.ReplaceAll(`
providers: [{name: here, kind: process}]
auth:
  issuers:
    - {name: a, algorithm: HS256, secret_env: GOOD}
    - {name: b, algorithm: HS256, secret_env: SAME}
    - {name: c, algorithm: HS256, secret_env: DEFAULT}
    - {name: d, algorithm: ES256, jwks_url: "SERVER", issuer: d, audience: game, admin_when: {email: ada@x.test}}
    - {name: e, algorithm: RS256, jwks_url: "SERVER", issuer: e, audience: game}
webhooks:
  - {name: f, url: "SERVER", secret_env: GOOD}
  - {url: "SERVER/2", secret_env: DEFAULT}`, "SERVER", keys.URL+"/hunter2"))
	found := examine(t, o)
	for _, want := range []string{
		"ok issuer a", "fault issuer b: SAME, the key of the issuer b, is also the key of a", "is Nakama's default",
		"warning issuer d: makes admins by their email", "ok issuer d: publishes keys for ES256: 1",
		"fault issuer e: its keys cannot be read: none of its 1 keys", "ok webhook f", "fault webhook 127.0.0.1:",
	} {
		require.Contains(t, found, want)
	}
}
