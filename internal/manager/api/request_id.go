package api

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
)

const (
	requestHeader = "X-Request-Id"
	// maxRequestID holds a UUID or a traceparent, and no JWT.
	maxRequestID = 64
)

// requestID returns the caller's id if that is sane, and otherwise a new one.
func requestID(r *http.Request) string {
	if given := r.Header[requestHeader]; len(given) == 1 && validRequestID(given[0]) {
		return given[0]
	}
	return fmt.Sprintf("%016x", rand.Uint64())
}

func validRequestID(id string) bool {
	return id != "" && len(id) <= maxRequestID && !strings.ContainsFunc(id, func(c rune) bool {
		alphanumeric := '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
		return !alphanumeric && !strings.ContainsRune("-_.:", c)
	})
}
