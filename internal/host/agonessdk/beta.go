package agonessdk

import (
	"cmp"
	"fmt"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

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
		s.server.Status.Counters[name] = counter{Count: c.Count, Capacity: *cmp.Or(c.Capacity, unset)}
	}
	for name, l := range first.Lists {
		s.server.Status.Lists[name] = list{Values: distinct(l.Values), Capacity: *cmp.Or(l.Capacity, unset)}
	}
}

func (s *Sidecar) counter(name string) counter {
	if c, ok := s.server.Status.Counters[name]; ok {
		return c
	}
	return counter{Capacity: defaultCapacity}
}

func (s *Sidecar) list(name string) list {
	if l, ok := s.server.Status.Lists[name]; ok {
		return l
	}
	return list{Capacity: defaultCapacity, Values: []string{}}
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
	return slices.Clone(s.list(name).Values)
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

func (s *Sidecar) getCounter(req request) (any, error) {
	return namedCounter{req.Name, s.counter(req.Name)}, nil
}

func (s *Sidecar) updateCounter(req request) (any, error) {
	if req.Counter != nil {
		req = *req.Counter
	}
	c := s.counter(req.Name)
	if req.Capacity != nil {
		if *req.Capacity < 0 {
			return nil, fmt.Errorf("out of range. Capacity must not be negative. Found Capacity: %d", *req.Capacity)
		}
		c = counter{Count: min(c.Count, *req.Capacity), Capacity: *req.Capacity}
	}
	if req.Count != nil {
		c.Count = *req.Count
	}
	c.Count += req.CountDiff
	if c.Count < 0 || c.Count > c.Capacity {
		return nil, fmt.Errorf("out of range. Count must be within range [0,Capacity]. Found Count: %d, Capacity: %d",
			c.Count, c.Capacity)
	}
	return namedCounter{req.Name, c}, storeNamed(s, s.server.Status.Counters, req.Name, c)
}

func (s *Sidecar) getList(req request) (any, error) {
	return namedList{req.Name, s.list(req.Name)}, nil
}

func (s *Sidecar) updateList(req request) (any, error) {
	paths := req.Mask.Paths
	if req.List != nil {
		req = *req.List
	}
	// Node's setListCapacity sends an empty mask.
	if len(paths) == 0 {
		if req.Capacity != nil || len(req.Values) == 0 {
			paths = append(paths, "capacity")
		}
		if len(req.Values) > 0 {
			paths = append(paths, "values")
		}
	}
	l := s.list(req.Name)
	for _, path := range paths {
		switch path {
		case "name":
		case "capacity":
			l.Capacity = 0
			if req.Capacity != nil {
				l.Capacity = *req.Capacity
			}
		case "values":
			l.Values = distinct(req.Values)
		default:
			return nil, status.Errorf(codes.InvalidArgument, "a list has no field %q: update capacity or values", path)
		}
	}
	if l.Capacity < 0 || l.Capacity > maxListCapacity {
		return nil, fmt.Errorf("out of range. Capacity must be within range [0,%d]. Found Capacity: %d",
			maxListCapacity, l.Capacity)
	}
	l.Values = l.Values[:min(len(l.Values), int(l.Capacity))]
	return s.storeList(req.Name, l)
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

func (s *Sidecar) addListValue(req request) (any, error) {
	l := s.list(req.Name)
	if int64(len(l.Values)) >= l.Capacity {
		return nil, fmt.Errorf("out of range. No available capacity. Current Capacity: %d, List Size: %d",
			l.Capacity, len(l.Values))
	}
	if slices.Contains(l.Values, req.Value) {
		return nil, fmt.Errorf("already exists: value %s is in list %s", req.Value, req.Name)
	}
	l.Values = append(l.Values, req.Value)
	return s.storeList(req.Name, l)
}

func (s *Sidecar) removeListValue(req request) (any, error) {
	l := s.list(req.Name)
	i := slices.Index(l.Values, req.Value)
	if i < 0 {
		return nil, fmt.Errorf("not found: value %s not in list %s", req.Value, req.Name)
	}
	l.Values = slices.Delete(l.Values, i, i+1)
	return s.storeList(req.Name, l)
}

func (s *Sidecar) storeList(name string, l list) (any, error) {
	return namedList{name, l}, storeNamed(s, s.server.Status.Lists, name, l)
}
