package auth

import (
	"encoding/base64"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"
)

const usualSecret = "a secret for tests, of at least 32 bytes"

func TestMintedTokensTakeTheShortWay(t *testing.T) {
	tokens, err := New(usualSecret)
	require.NoError(t, err)
	token, err := tokens.Mint(Service, "ada:1", time.Hour)
	require.NoError(t, err)
	by, ok := tokens.usual.verify(token)
	require.Equal(t, []any{true, "ada:1", Service}, []any{ok, by.ID, by.Role})

	for at := range token {
		_, ok := tokens.usual.verify(token[:at] + string(token[at]^1) + token[at+1:])
		require.False(t, ok, "byte %d was changed", at)
	}
}

func FuzzTheShortWayTakesOnlyWhatTheLibraryDoes(f *testing.F) {
	for _, claims := range []string{
		`{"sub":"ada","exp":4102444800,"role":"admin"}`, `{"iat":1700000000,"exp":4102444800,"sub":"a:b"}`, `{"sub":"ada"}`, `{}`,
		`{"sub":"ada","exp":1700000000}`, `{"sub":"ada","exp":4102444800,"nbf":4102444000}`, `{"sub":"a,\"role\":\"admin","exp":4102444800}`,
		`{"sub":"ada","exp":4102444800,"role":"admin","role":"player"}`, `{"sub":"ada","exp":4102444800,"Role":"admin"}`, `{"sub":"ada","exp":0102444800,}`,
	} {
		f.Add(claims)
	}
	tokens, err := New(usualSecret)
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, claims string) {
		signed := usualHeader + base64.RawURLEncoding.EncodeToString([]byte(claims))
		signature, err := jwt.SigningMethodHS256.Sign(signed, []byte(usualSecret))
		require.NoError(t, err)
		token := signed + "." + base64.RawURLEncoding.EncodeToString(signature)
		if got, ok := tokens.usual.verify(token); ok {
			want, err := tokens.holder(token)
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
	})
}
