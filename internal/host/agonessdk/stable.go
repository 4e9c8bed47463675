package agonessdk

import (
	"context"
	"math"
	"regexp"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/worldtree/worldtree/internal/host/agonessdk/sdkpb"
)

const (
	// gamePrefix goes before the keys that the game sets.
	gamePrefix = "agones.dev/sdk-"
	// maxMetadata is Kubernetes' limit on an object's annotations, in bytes.
	maxMetadata = 256 << 10
	nameRule    = "at most 63 letters, digits, '-', '_' or '.', with a letter or digit at each end"
)

func (s service) Ready(context.Context, *sdkpb.Empty) (*sdkpb.Empty, error) {
	return s.setState(stateReady)
}

func (s service) Allocate(context.Context, *sdkpb.Empty) (*sdkpb.Empty, error) {
	return s.setState(stateAllocated)
}

func (s service) Shutdown(context.Context, *sdkpb.Empty) (*sdkpb.Empty, error) {
	return s.setState(stateShutdown)
}

func (s service) setState(state string) (*sdkpb.Empty, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.server.Status.State != state {
		s.enter(state)
	}
	return &sdkpb.Empty{}, nil
}

func (s service) GetGameServer(context.Context, *sdkpb.Empty) (*sdkpb.GameServer, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return proto.CloneOf(s.server), nil
}

// Reserve holds the server until it turns Ready again, which with 0 seconds is up to the game.
func (s service) Reserve(_ context.Context, req *sdkpb.Duration) (*sdkpb.Empty, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.enter(stateReserved)
	if req.Seconds <= 0 {
		return &sdkpb.Empty{}, nil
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
	return &sdkpb.Empty{}, nil
}

var validName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$`)
})

func (s service) SetLabel(_ context.Context, req *sdkpb.KeyValue) (*sdkpb.Empty, error) {
	if req.Value != "" && !validName().MatchString(req.Value) {
		return nil, status.Errorf(codes.InvalidArgument,
			"invalid label value %q for key %q: use %s", req.Value, req.Key, nameRule)
	}
	return s.setMetadata(s.server.ObjectMeta.Labels, req)
}

func (s service) SetAnnotation(_ context.Context, req *sdkpb.KeyValue) (*sdkpb.Empty, error) {
	return s.setMetadata(s.server.ObjectMeta.Annotations, req)
}

// setMetadata refuses what Kubernetes would, so that it shows before the game meets a cluster.
func (s service) setMetadata(metadata map[string]string, req *sdkpb.KeyValue) (*sdkpb.Empty, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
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
	return &sdkpb.Empty{}, nil
}
