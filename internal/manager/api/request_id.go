package api

import (
	"crypto/rand"
	"encoding/hex"
	"net/http"
	"strings"
	"sync/atomic"
)

const (
	requestHeader = "X-Request-Id"
	// maxRequestID holds a UUID or a traceparent, and no JWT.
	maxRequestID = 64
	idBytes      = 8
	idsAtOnce    = 128
)

// lot is ids that were made together, so that a join allocates nothing for its own.
type lot struct {
	ids   [idsAtOnce]string
	taken atomic.Int32
}

var currentLot atomic.Pointer[lot]

// requestID returns the value of the header: the caller's if that is sane, else a new one.
func requestID(r *http.Request) []string {
	if given := r.Header[requestHeader]; len(given) == 1 && saneID(given[0]) {
		return given
	}
	for {
		l := currentLot.Load()
		if l != nil {
			if n := l.taken.Add(1); n <= idsAtOnce {
				return l.ids[n-1 : n : n]
			}
		}
		currentLot.CompareAndSwap(l, newLot())
	}
}

func newLot() *lot {
	var random [idBytes * idsAtOnce]byte
	_, _ = rand.Read(random[:]) // never fails
	l, text := &lot{}, hex.EncodeToString(random[:])
	for i := range l.ids {
		l.ids[i], text = text[:2*idBytes], text[2*idBytes:]
	}
	return l
}

func saneID(id string) bool {
	return id != "" && len(id) <= maxRequestID && !strings.ContainsFunc(id, func(c rune) bool {
		return !('0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || c == '-' || c == '_' || c == '.' || c == ':')
	})
}
