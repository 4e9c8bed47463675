package agonessdk

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/worldtree/worldtree/internal/host/agonessdk/sdkpb"
	"github.com/worldtree/worldtree/providers"
)

// A counter or list that the build does not declare is made on first use. Refusals are plain
// errors, which clients get as code Unknown, as they do from Agones.
const (
	defaultCapacity = 1000
	maxListCapacity = 1000
	maxNames        = 1000
)

func (s *Sidecar) declare(first providers.FirstValues) {
	unset := new(int64(defaultCapacity))
	for name, c := range first.Counters {
		s.server.Status.Counters[name] = &sdkpb.CounterStatus{Count: c.Count, Capacity: *cmp.Or(c.Capacity, unset)}
	}
	for name, l := range first.Lists {
		capacity := *cmp.Or(l.Capacity, unset)
		s.server.Status.Lists[name] = &sdkpb.ListStatus{Values: distinct(l.Values), Capacity: capacity}
	}
}

// counter returns a copy. The caller holds mu.
func (s *Sidecar) counter(name string) *sdkpb.Counter {
	if c, ok := s.server.Status.Counters[name]; ok {
		return &sdkpb.Counter{Name: name, Count: c.Count, Capacity: c.Capacity}
	}
	return &sdkpb.Counter{Name: name, Capacity: defaultCapacity}
}

// list returns a copy. The caller holds mu.
func (s *Sidecar) list(name string) *sdkpb.List {
	if l, ok := s.server.Status.Lists[name]; ok {
		return &sdkpb.List{Name: name, Capacity: l.Capacity, Values: slices.Clone(l.Values)}
	}
	return &sdkpb.List{Name: name, Capacity: defaultCapacity, Values: []string{}}
}

// Count returns a counter's count.
func (s *Sidecar) Count(name string) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counter(name).Count
}

// List returns a list's values.
func (s *Sidecar) List(name string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.list(name).Values
}

func storeNamed[T any](s *Sidecar, all map[string]T, name string, value T) error {
	if name == "" {
		return status.Error(codes.InvalidArgument, "a counter or list needs a name")
	}
	if _, ok := all[name]; !ok && len(all) >= maxNames {
		return fmt.Errorf("out of range. There is no room for %q: use at most %d names", name, maxNames)
	}
	all[name] = value
	s.publish()
	return nil
}

func (s service) GetCounter(_ context.Context, req *sdkpb.Name) (*sdkpb.Counter, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counter(req.Name), nil
}

func (s service) UpdateCounter(_ context.Context, req *sdkpb.CounterUpdate) (*sdkpb.Counter, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change := cmp.Or(req.Change, &sdkpb.CounterChange{})
	c := s.counter(change.Name)
	if change.Capacity != nil {
		c.Capacity = change.Capacity.Value
		if c.Capacity < 0 {
			return nil, fmt.Errorf("out of range. Capacity must not be negative. Found Capacity: %d", c.Capacity)
		}
		c.Count = min(c.Count, c.Capacity)
	}
	if change.Count != nil {
		c.Count = change.Count.Value
	}
	c.Count += change.CountDiff
	if c.Count < 0 || c.Count > c.Capacity {
		return nil, fmt.Errorf("out of range. Count must be within range [0,Capacity]. Found Count: %d, Capacity: %d",
			c.Count, c.Capacity)
	}
	stored := &sdkpb.CounterStatus{Count: c.Count, Capacity: c.Capacity}
	return c, storeNamed(s.Sidecar, s.server.Status.Counters, c.Name, stored)
}

func (s service) GetList(_ context.Context, req *sdkpb.Name) (*sdkpb.List, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.list(req.Name), nil
}

func (s service) UpdateList(_ context.Context, req *sdkpb.ListUpdate) (*sdkpb.List, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change, paths := cmp.Or(req.List, &sdkpb.List{}), req.Mask.GetPaths()
	// Node's setListCapacity sends an empty mask.
	if len(paths) == 0 {
		if change.Capacity != 0 || len(change.Values) == 0 {
			paths = append(paths, "capacity")
		}
		if len(change.Values) > 0 {
			paths = append(paths, "values")
		}
	}
	l := s.list(change.Name)
	for _, path := range paths {
		switch path {
		case "name":
		case "capacity":
			l.Capacity = change.Capacity
		case "values":
			l.Values = distinct(change.Values)
		default:
			return nil, status.Errorf(codes.InvalidArgument, "a list has no field %q: update capacity or values", path)
		}
	}
	if l.Capacity < 0 || l.Capacity > maxListCapacity {
		return nil, fmt.Errorf("out of range. Capacity must be within range [0,%d]. Found Capacity: %d",
			maxListCapacity, l.Capacity)
	}
	l.Values = l.Values[:min(len(l.Values), int(l.Capacity))]
	return s.storeList(l)
}

func distinct(values []string) []string {
	seen, kept := map[string]bool{}, []string{}
	for _, value := range values {
		if !seen[value] {
			seen[value], kept = true, append(kept, value)
		}
	}
	return kept
}

func (s service) AddListValue(_ context.Context, req *sdkpb.ListValue) (*sdkpb.List, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.list(req.Name)
	if int64(len(l.Values)) >= l.Capacity {
		return nil, fmt.Errorf("out of range. No available capacity. Current Capacity: %d, List Size: %d",
			l.Capacity, len(l.Values))
	}
	if slices.Contains(l.Values, req.Value) {
		return nil, fmt.Errorf("already exists: value %s is in list %s", req.Value, req.Name)
	}
	l.Values = append(l.Values, req.Value)
	return s.storeList(l)
}

func (s service) RemoveListValue(_ context.Context, req *sdkpb.ListValue) (*sdkpb.List, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.list(req.Name)
	i := slices.Index(l.Values, req.Value)
	if i < 0 {
		return nil, fmt.Errorf("not found: value %s not in list %s", req.Value, req.Name)
	}
	l.Values = slices.Delete(l.Values, i, i+1)
	return s.storeList(l)
}

func (s service) storeList(l *sdkpb.List) (*sdkpb.List, error) {
	stored := &sdkpb.ListStatus{Capacity: l.Capacity, Values: l.Values}
	return l, storeNamed(s.Sidecar, s.server.Status.Lists, l.Name, stored)
}
