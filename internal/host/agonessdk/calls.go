package agonessdk

import (
	"math"
	"regexp"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	// gamePrefix goes before the keys that the game sets.
	gamePrefix = "agones.dev/sdk-"
	// maxMetadata is Kubernetes' limit on an object's annotations, in bytes.
	maxMetadata = 256 << 10
	nameRule    = "at most 63 letters, digits, '-', '_' or '.', with a letter or digit at each end"
)

// A call answers one request. It runs with the sidecar's lock held.
type call func(*Sidecar, request) (any, error)

func (s *Sidecar) answer(do call, req request) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	reply, err := do(s, req)
	return encode(reply), err
}

func setState(state string) call {
	return func(s *Sidecar, _ request) (any, error) {
		if s.server.Status.State != state {
			s.enter(state)
		}
		return empty{}, nil
	}
}

func (s *Sidecar) ping(request) (any, error) {
	s.pinged.Store(true)
	return empty{}, nil
}

func (s *Sidecar) getGameServer(request) (any, error) { return s.server, nil }

// reserveFor holds the server until it turns Ready again, which with 0 seconds is up to the game.
func (s *Sidecar) reserveFor(req request) (any, error) {
	s.enter(stateReserved)
	if req.Seconds <= 0 {
		return empty{}, nil
	}
	var timer *time.Timer
	timer = time.AfterFunc(time.Duration(min(req.Seconds, math.MaxInt32))*time.Second, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.reserve == timer {
			s.enter(stateReady)
		}
	})
	s.reserve = timer
	return empty{}, nil
}

var validName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$`)
})

func (s *Sidecar) setLabel(req request) (any, error) {
	if req.Value != "" && !validName().MatchString(req.Value) {
		return nil, status.Errorf(codes.InvalidArgument,
			"invalid label value %q for key %q: use %s", req.Value, req.Key, nameRule)
	}
	return s.setMetadata(s.server.Meta.Labels, req)
}

func (s *Sidecar) setAnnotation(req request) (any, error) {
	return s.setMetadata(s.server.Meta.Annotations, req)
}

// setMetadata refuses what Kubernetes would, so that it shows before the game meets a cluster.
func (s *Sidecar) setMetadata(metadata map[string]string, req request) (any, error) {
	if !validName().MatchString("sdk-" + req.Key) {
		return nil, status.Errorf(codes.InvalidArgument,
			"invalid key %q: with \"sdk-\" before it, it must be %s", req.Key, nameRule)
	}
	key := gamePrefix + req.Key
	size := len(key) + len(req.Value)
	for k, v := range metadata {
		if k != key {
			size += len(k) + len(v)
		}
	}
	if size > maxMetadata {
		return nil, status.Errorf(codes.InvalidArgument,
			"key %q would take the metadata past %d bytes: store less in it", req.Key, maxMetadata)
	}
	// A game that sets a key from its watch must not wake itself for ever.
	if old, ok := metadata[key]; !ok || old != req.Value {
		metadata[key] = req.Value
		s.publish()
	}
	return empty{}, nil
}
