package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// TokenSource returns a token that is valid now. It is called before every attempt, and from any
// goroutine, so it should keep a token and renew it shortly before it expires. Its error ends the call.
type TokenSource func(context.Context) (string, error)

// AsSource is As for a token that changes, such as one that lasts less long than a queue may.
func (c *Client) AsSource(source TokenSource) *Client {
	other := c.As("")
	other.source = source
	return other
}

// currentToken returns the token for one attempt, or why none can be made.
func (c *Client) currentToken(ctx context.Context) (string, error) {
	if c.setupErr != nil || c.source == nil {
		return c.token, c.setupErr
	}
	token, err := c.source(ctx)
	if err != nil {
		return "", fmt.Errorf("get a token: %w", err)
	}
	token = strings.TrimSpace(token)
	return token, checkToken(token)
}

func checkToken(token string) error {
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New("the token has a space or a character that no token has; give the JWT alone")
	}
	return nil
}

func bearer(token string) http.Header {
	header := http.Header{}
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	return header
}
