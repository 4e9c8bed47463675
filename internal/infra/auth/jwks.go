package auth

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rsa"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/outbound"
	"github.com/worldtree/worldtree/internal/world"
)

const (
	// refreshEvery is how long a key that its issuer has withdrawn goes on working.
	refreshEvery = 5 * time.Minute
	// fetchGap is the least time between fetches for unknown key ids, and the time before a failed one is repeated.
	fetchGap     = 5 * time.Second
	fetchTimeout = 4 * time.Second
	maxKeySet    = 256 << 10
	minRSABits   = 2048
)

// Keys are an issuer's public keys, by their ids.
type Keys map[string][]any

// FetchKeys reads the keys at an issuer's jwks_url that suit its algorithm. If the answer is
// a key set with none that does, they are empty but not nil, and that is an error too.
func FetchKeys(ctx context.Context, of config.Issuer) (Keys, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	body, err := outbound.Get(ctx, of.JWKSURL, maxKeySet)
	if err != nil {
		return nil, err
	}
	var set struct{ Keys []json.RawMessage }
	if json.Unmarshal(body, &set) != nil || set.Keys == nil {
		return nil, errors.New(`its answer is not a key set, which is JSON with a list of "keys"`)
	}
	keys := Keys{}
	for _, text := range set.Keys {
		var key jose.JSONWebKey
		if key.UnmarshalJSON(text) == nil && suits(key, of.Algorithm) { // a key of some new kind spoils no other
			keys[key.KeyID] = append(keys[key.KeyID], key.Key)
		}
	}
	if len(keys) == 0 {
		return keys, fmt.Errorf("none of its %d keys is a public key for signing with %s (RSA needs %d bits or more)",
			len(set.Keys), of.Algorithm, minRSABits)
	}
	return keys, nil
}

func suits(key jose.JSONWebKey, algorithm string) bool {
	if key.Use != "" && key.Use != "sig" || key.Algorithm != "" && key.Algorithm != algorithm {
		return false
	}
	switch public := key.Key.(type) {
	case *rsa.PublicKey:
		return algorithm == config.RS256 && public.N.BitLen() >= minRSABits
	case *ecdsa.PublicKey:
		return algorithm == config.ES256 && public.Curve == elliptic.P256()
	}
	return false
}

// named returns the keys with an id. A token need not name the only key there is.
func (k Keys) named(id string) []any {
	if id == "" && len(k) == 1 {
		for _, only := range k {
			return only
		}
	}
	return k[id]
}

// keySet remembers the keys that an issuer last published.
type keySet struct {
	of  config.Issuer
	now func() time.Time
	log *slog.Logger

	mu   sync.RWMutex
	keys Keys
	// err is how the last fetch ended, and fetching is closed when the one under way does.
	err      error
	fetching chan struct{}
	// due is when run fetches next. Before cooldown, an unknown id causes no fetch.
	due, cooldown time.Time
}

// find returns the keys with an id, if the issuer has any. Only an unknown id waits for a fetch.
func (s *keySet) find(id string) ([]any, error) {
	if keys, _ := s.known(id); keys != nil {
		return keys, nil
	}
	s.mu.Lock()
	if now := s.now(); s.fetching == nil && now.After(s.cooldown) {
		s.cooldown = now.Add(fetchGap)
		s.fetch(context.Background())
	}
	fetched := s.fetching
	s.mu.Unlock()
	if fetched != nil {
		<-fetched
	}
	keys, err := s.known(id)
	if keys == nil && err != nil { // the token may be sound, and a 401 would sign its holder out
		return nil, world.Unavailable("the issuer "+s.of.Name, err)
	}
	return keys, nil
}

func (s *keySet) known(id string) ([]any, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.keys.named(id), s.err
}

func (s *keySet) run(ctx context.Context) {
	for tick := time.Tick(time.Second); ; {
		s.mu.Lock()
		if s.fetching == nil && s.now().After(s.due) {
			s.fetch(ctx)
		}
		s.mu.Unlock()
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

// fetch starts one in the background. The caller holds mu.
func (s *keySet) fetch(ctx context.Context) {
	done := make(chan struct{})
	s.fetching = done
	go func() {
		defer close(done)
		keys, err := FetchKeys(ctx, s.of)
		s.mu.Lock()
		defer s.mu.Unlock()
		if keys != nil {
			s.keys = keys
		}
		if err != nil && s.err == nil && ctx.Err() == nil {
			s.log.Warn("cannot read an issuer's keys; check its jwks_url",
				"issuer", s.of.Name, "keys_kept", len(s.keys), "error", err)
		} else if err == nil && s.err != nil {
			s.log.Info("an issuer's keys can be read again", "issuer", s.of.Name)
		}
		s.err, s.fetching, s.due = err, nil, s.now().Add(refreshEvery)
		if err != nil {
			s.due = s.now().Add(fetchGap)
			s.cooldown = s.due
		}
	}()
}
