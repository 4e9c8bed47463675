package auth_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const nakamaKey, otherKey = "hunter2 is the key of this nakama", "hunter2 is the key of that other one"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var rsaKey = sync.OnceValue(func() *rsa.PrivateKey { return must(rsa.GenerateKey(rand.Reader, 2048)) })

func ecKey() *ecdsa.PrivateKey { return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

// outside is an installation's tokens, and the server that publishes its issuers' keys.
type outside struct {
	*auth.Tokens
	answer        atomic.Pointer[http.HandlerFunc]
	fetches, time atomic.Int64
	issuers       []config.Issuer
}

// newOutside trusts the issuers, in which JWKS stands for the server's URL. Its clock stands still.
func newOutside(t *testing.T, issuers string) *outside {
	t.Setenv("NAKAMA_KEY", nakamaKey)
	t.Setenv("OTHER_KEY", otherKey)
	o := &outside{Tokens: must(auth.New(secret))}
	o.serve(http.NotFound)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		o.fetches.Add(1)
		(*o.answer.Load())(w, r)
	}))
	t.Cleanup(server.Close)
	c, err := config.Parse("c.yaml", []byte("providers: [{name: here, kind: process}]\nauth:\n issuers:"+strings.ReplaceAll(issuers, "JWKS", server.URL+"/hunter2")))
	require.NoError(t, err)
	o.issuers = c.Auth.Issuers
	require.NoError(t, o.Trust(func() time.Time { return time.Unix(0, o.time.Load()) }, slog.New(slog.DiscardHandler), o.issuers...))
	return o
}

func (o *outside) advance(d time.Duration)       { o.time.Add(int64(d)) }
func (o *outside) serve(answer http.HandlerFunc) { o.answer.Store(&answer) }

func (o *outside) publish(keys ...any) {
	body := must(json.Marshal(map[string]any{"keys": append([]any{}, keys...)}))
	o.serve(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(body) })
}

// judge says who a token makes its holder, or why it does not.
func (o *outside) judge(token string) string {
	by, err := o.Verify(token)
	if err != nil {
		return fmt.Sprintf("%s: %v", world.CodeOf(err), err)
	}
	return string(by.Role) + " " + by.ID
}

// signed makes a token of the studio's for ada, with some claims changed. nil removes one.
func signed(method jwt.SigningMethod, key any, id string, changes jwt.MapClaims) string {
	claims := jwt.MapClaims{"iss": "https://id.test/", "aud": "game", "sub": "ada", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	token := jwt.NewWithClaims(method, claims)
	if id != "" {
		token.Header["kid"] = id
	}
	return must(token.SignedString(key))
}

func TestWhoAnOutsideTokenMakesItsHolder(t *testing.T) {
	o := newOutside(t, `
  - {name: nakama, algorithm: HS256, secret_env: NAKAMA_KEY, subject_claim: uid, admin_when: {uid: [u7, u8]}}
  - {name: other, algorithm: hs256, secret_env: OTHER_KEY, audience: game}
  - name: studio
    algorithm: RS256
    jwks_url: "JWKS"
    issuer: https://id.test/
    audience: game
    admin_when: {realm_access.roles: ops, "https://id.test/staff": true}
  - {name: epic, algorithm: ES256, jwks_url: "JWKS", issuer: epic, audience: game, required_claims: {pfdid: live}}`)
	ec, weak := ecKey(), must(rsa.GenerateKey(rand.Reader, 1024))
	o.publish(
		map[string]string{"kty": "unheard-of", "kid": "r"},
		jose.JSONWebKey{Key: &rsaKey().PublicKey, KeyID: "r"}, jose.JSONWebKey{Key: &ec.PublicKey, KeyID: "e", Algorithm: "ES256", Use: "sig"},
		jose.JSONWebKey{Key: &rsaKey().PublicKey, KeyID: "enc", Use: "enc"}, jose.JSONWebKey{Key: &rsaKey().PublicKey, KeyID: "ps", Algorithm: "PS256"},
		jose.JSONWebKey{Key: &weak.PublicKey, KeyID: "weak"}, jose.JSONWebKey{Key: []byte(strings.Repeat("k", 32)), KeyID: "oct"},
	)
	type claims = jwt.MapClaims
	hs := func(key string, c claims) string { return signed(jwt.SigningMethodHS256, []byte(key), "", c) }
	rs := func(c claims) string { return signed(jwt.SigningMethodRS256, rsaKey(), "r", c) }
	es := func(c claims) string { return signed(jwt.SigningMethodES256, ec, "e", c) }
	public := pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: must(x509.MarshalPKIXPublicKey(&rsaKey().PublicKey))})
	roles, now := claims{"roles": []string{"dev", "ops"}}, time.Now().Unix()
	parts := strings.Split(rs(nil), ".")

	for want, tokens := range map[string][]string{
		"player nakama:ada": {
			hs(nakamaKey, claims{"uid": "ada", "usn": "u7", "vrs": claims{"uid": "u7"}, "sub": nil, "iss": nil, "aud": nil}),
			hs(nakamaKey, claims{"uid": "ada", "role": "admin"}), hs(nakamaKey, claims{"uid": "ada", "role": []string{"admin"}}),
			hs(secret, claims{"sub": "nakama:ada"}),
		},
		"admin nakama:u8":                {hs(nakamaKey, claims{"uid": "u8"})},
		"player other:ada":               {hs(otherKey, nil)},
		"player other:nakama:ada":        {hs(otherKey, claims{"sub": "nakama:ada"})},
		"player other:76561197960287931": {hs(otherKey, claims{"sub": 76561197960287931})},
		"player epic:ada":                {es(claims{"iss": "epic", "pfdid": "live"})},
		"service ada":                    {hs(secret, claims{"role": "service"})},
		"admin studio:ada":               {rs(claims{"realm_access": roles, "https://id.test/staff": true})},
		"player studio:ada": {
			rs(nil), rs(claims{"role": "admin"}), rs(claims{"aud": []string{"shop", "game"}}), rs(claims{"nbf": now + 8}),
			rs(claims{"realm_access": roles}), rs(claims{"realm_access": roles, "https://id.test/staff": false}),
			rs(claims{"realm_access": claims{"roles": "devops"}, "https://id.test/staff": true}),
			signed(jwt.SigningMethodRS256, rsaKey(), "", nil),
		},
	} {
		for i, token := range tokens {
			assert.Equal(t, want, o.judge(token), "token %d", i)
		}
	}
	for want, tokens := range map[string][]string{
		"is of no issuer": {
			rs(claims{"iss": nil}), rs(claims{"iss": "https://id.test"}), rs(claims{"aud": nil}), rs(claims{"aud": "another game"}),
			es(nil), rs(claims{"iss": "epic", "pfdid": "live"}), signed(jwt.SigningMethodPS256, rsaKey(), "r", nil),
			signed(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, "r", nil), signed(jwt.SigningMethodHS512, []byte(otherKey), "", nil),
		},
		"was signed with the wrong key": {
			signed(jwt.SigningMethodHS256, public, "r", nil), signed(jwt.SigningMethodHS256, []byte(strings.Repeat("k", 32)), "oct", nil), hs("", nil),
		},
		"was not signed with a key that studio publishes": {
			signed(jwt.SigningMethodRS256, weak, "weak", nil), signed(jwt.SigningMethodRS256, weak, "r", nil),
			signed(jwt.SigningMethodRS256, rsaKey(), "enc", nil), signed(jwt.SigningMethodRS256, rsaKey(), "ps", nil),
			parts[0] + "." + strings.Split(rs(claims{"sub": "bob"}), ".")[1] + "." + parts[2], parts[0] + "." + parts[1] + ".",
		},
		"has expired":              {rs(claims{"exp": now - 11}), hs(nakamaKey, claims{"uid": "ada", "exp": now - 11}), hs(secret, claims{"exp": now - 1})},
		"is not valid yet":         {rs(claims{"nbf": now + 600})},
		"needs an exp":             {rs(claims{"exp": nil}), rs(claims{"exp": "never"}), hs(nakamaKey, claims{"uid": "ada", "exp": nil})},
		"lacks the iss or aud":     {hs(otherKey, claims{"aud": "shop"})},
		"lacks the value of pfdid": {es(claims{"iss": "epic"}), es(claims{"iss": "epic", "pfdid": "staging"})},
		"needs a uid":              {hs(nakamaKey, nil), hs(nakamaKey, claims{"uid": []string{"ada"}})},
		"needs a sub":              {rs(claims{"sub": " "}), rs(claims{"sub": "a\nb"}), rs(claims{"sub": strings.Repeat("a", 250)})},
		"is longer than 8 KiB":     {rs(claims{"padding": strings.Repeat("a", 8<<10)})},
		"is malformed":             {"", "a.b.c"},
	} {
		for i, token := range tokens {
			assert.Contains(t, o.judge(token), "unauthenticated: the token "+want, "token %d", i)
		}
	}
}

func TestASharedKeyMustBeSecretAndOneIssuersAlone(t *testing.T) {
	const accepted = "an old secret that is still accepted"
	t.Setenv("OTHER_KEY", otherKey)
	for key, want := range map[string]string{
		"": "is not set", "defaultencryptionkey": "is Nakama's default", "hunter2": "has 7 bytes",
		secret: "is also one of worldtree's own", accepted: "is also one of worldtree's own", otherKey: "is also the key of other",
	} {
		t.Setenv("NAKAMA_KEY", key)
		err := must(auth.New(secret, accepted)).Trust(time.Now, slog.Default(),
			config.Issuer{Name: "other", Algorithm: "HS256", SecretEnv: "OTHER_KEY"}, config.Issuer{Name: "nakama", Algorithm: "HS256", SecretEnv: "NAKAMA_KEY"})
		require.ErrorContains(t, err, "NAKAMA_KEY, the key of the issuer nakama, "+want)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

const studio = ` [{name: studio, algorithm: ES256, jwks_url: "JWKS", issuer: "https://id.test/", audience: game}]`

// rotated returns a new key as it is published, and a token that it has signed.
func rotated(id string) (jose.JSONWebKey, string) {
	key := ecKey()
	return jose.JSONWebKey{Key: &key.PublicKey, KeyID: id}, signed(jwt.SigningMethodES256, key, id, nil)
}

func TestKeysRotate(t *testing.T) {
	o := newOutside(t, studio)
	first, old := rotated("1")
	second, fresh := rotated("2")
	o.publish(first)
	var crowd sync.WaitGroup
	for i := range 50 {
		crowd.Go(func() {
			assert.Equal(t, "player studio:ada", o.judge(old))
			_, unknown := rotated(fmt.Sprint("unknown", i))
			assert.Contains(t, o.judge(unknown), "unauthenticated")
		})
	}
	crowd.Wait()
	require.EqualValues(t, 1, o.fetches.Load())

	o.publish(first, second)
	o.advance(6 * time.Second)
	require.Equal(t, "player studio:ada", o.judge(fresh))
	require.Equal(t, "player studio:ada", o.judge(old))
	require.EqualValues(t, 2, o.fetches.Load())

	o.publish(second)
	o.advance(5*time.Minute + time.Second)
	go o.Run(t.Context())
	require.Eventually(t, func() bool { return strings.HasPrefix(o.judge(old), "unauthenticated") }, 30*time.Second, 5*time.Millisecond)
	require.Equal(t, "player studio:ada", o.judge(fresh))

	o.publish()
	o.advance(6 * time.Second)
	require.Contains(t, o.judge(old), "unavailable")
	require.Contains(t, o.judge(fresh), "unavailable", "an issuer may withdraw its last key")
}

func TestAnOutageKeepsTheKeysAndSignsNobodyOut(t *testing.T) {
	o := newOutside(t, studio)
	first, known := rotated("1")
	_, unknown := rotated("2")
	for range 3 {
		_, err := o.Verify(known)
		require.Equal(t, wire.Unavailable, world.CodeOf(err))
	}
	require.EqualValues(t, 1, o.fetches.Load())
	o.publish(first)
	o.advance(6 * time.Second)
	require.Equal(t, "player studio:ada", o.judge(known))

	say := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) }
	}
	for want, answer := range map[string]http.HandlerFunc{
		"it answered 404":            http.NotFound,
		"redirects are not followed": func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/hunter2/", http.StatusFound) },
		"is not a key set":           say("<html>"),
		`a list of "keys"`:           say(`{"error":"busy"}`),
		"longer than 256 KiB":        say(`{"keys":[]}` + strings.Repeat(" ", 256<<10)),
		"not in the protocol": func(w http.ResponseWriter, r *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			fmt.Fprintf(conn, "GET %s\r\n\r\n", r.URL)
			_ = conn.Close()
		},
	} {
		o.serve(answer)
		o.advance(24 * time.Hour)
		refusal := o.judge(unknown)
		require.Contains(t, refusal, "unavailable: the issuer studio is unavailable")
		require.Contains(t, refusal, want)
		require.NotContains(t, refusal, "hunter2")
		require.Equal(t, "player studio:ada", o.judge(known))
	}

	asked, release := make(chan struct{}), make(chan struct{})
	defer close(release)
	o.serve(func(http.ResponseWriter, *http.Request) { close(asked); <-release })
	o.advance(time.Hour)
	refusal := make(chan string, 1)
	go func() { refusal <- o.judge(unknown) }()
	<-asked
	require.Equal(t, "player studio:ada", o.judge(known))
	require.Empty(t, refusal, "a known key waits for no fetch")
}

func TestIssuersAddNoWorkToOwnTokens(t *testing.T) {
	with, without := newOutside(t, studio), must(auth.New(secret))
	token := signed(jwt.SigningMethodHS256, []byte(secret), "", nil)
	allocations := func(tokens *auth.Tokens) float64 {
		return testing.AllocsPerRun(200, func() { must(tokens.Verify(token)) })
	}
	require.InDelta(t, allocations(without), allocations(with.Tokens), 2) // the race detector empties pools at random
}

func TestANameComesFromTheClaimThatIsConfigured(t *testing.T) {
	o := newOutside(t, `
  - {name: nakama, algorithm: HS256, secret_env: NAKAMA_KEY, name_claim: usn}
  - {name: other, algorithm: HS256, secret_env: OTHER_KEY}`)
	for _, c := range []struct {
		key    string
		claims jwt.MapClaims
		want   string
	}{
		{nakamaKey, jwt.MapClaims{"usn": " Ada ", "name": "Other"}, "Ada"},
		{nakamaKey, jwt.MapClaims{"usn": 7}, ""},
		{otherKey, jwt.MapClaims{"name": "A legal name"}, ""},
		{secret, jwt.MapClaims{"name": strings.Repeat("n", 40)}, strings.Repeat("n", 32)},
		{secret, jwt.MapClaims{"name": []int{1}}, ""},
	} {
		by, err := o.Verify(signed(jwt.SigningMethodHS256, []byte(c.key), "", c.claims))
		require.NoError(t, err)
		require.Equal(t, c.want, by.Name)
	}
}
