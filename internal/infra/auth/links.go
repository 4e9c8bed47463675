package auth

import (
	"bytes"

	"github.com/golang-jwt/jwt/v5"
)

const linkAudience = "worldtree-link"

// Links mints and verifies the tokens with which game servers link. They have a key of their own,
// so that a change of secret drops no game, and no expiry: one dies with its instance.
type Links struct{ signer }

type linkClaims struct {
	jwt.RegisteredClaims
	Container string `json:"container"`
}

// NewLinks returns the link tokens of a key.
func NewLinks(key []byte) *Links {
	return &Links{newSigner(bytes.Clone(key), jwt.WithAudience(linkAudience))}
}

// Mint makes the token of an instance in a container. The same ids give the same token.
func (l *Links) Mint(instanceID, containerID string) string {
	registered := jwt.RegisteredClaims{Subject: instanceID, Audience: []string{linkAudience}}
	token, err := l.sign(linkClaims{registered, containerID})
	if err != nil {
		panic(err) // Strings always encode, and HS256 takes any key.
	}
	return token
}

// Verify returns the ids that a token names.
func (l *Links) Verify(token string) (instanceID, containerID string, err error) {
	var claims linkClaims
	if err := l.parse(token, &claims); err != nil {
		return "", "", err
	}
	if claims.Subject == "" || claims.Container == "" {
		return "", "", refuseToken("names no instance; link with the game's JWT_TOKEN")
	}
	return claims.Subject, claims.Container, nil
}
