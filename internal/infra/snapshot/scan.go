package snapshot

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/worldtree/worldtree/internal/infra/chunk"
)

// Stamp changes with any write to a file, even one that puts its time back.
type Stamp struct {
	Inode   uint64
	Changed int64
}

// Filter says what a snapshot leaves out.
type Filter struct {
	// Patterns with no slash match a name at any depth, and the others a path from the top.
	Patterns []string
	// Paths are left out as they are written.
	Paths []string
}

func (f Filter) excludes(name string) bool {
	return slices.Contains(f.Paths, name) || slices.ContainsFunc(f.Patterns, func(pattern string) bool {
		pattern, subject := strings.TrimSuffix(pattern, "/"), name
		if !strings.Contains(pattern, "/") {
			subject = path.Base(name)
		}
		matched, _ := path.Match(strings.TrimPrefix(pattern, "/"), subject) // the configuration has checked it
		return matched
	})
}

// Scan lists a folder without reading its files. It leaves out sockets, pipes and devices,
// and stops once it has more than MaxEntries.
func Scan(dir string, filter Filter) ([]Entry, error) {
	s := &scanner{dir: dir, filter: filter}
	s.helpers.SetLimit(runtime.GOMAXPROCS(0)) // the caller may have nothing left to list
	var top listing
	err := s.list("", &top)
	if err := cmp.Or(s.helpers.Wait(), err); err != nil {
		return nil, err
	}
	return top.appendTo(make([]Entry, 0, s.found.Load())), nil
}

// scanner lists directories on every processor, since a game may be paused meanwhile.
type scanner struct {
	dir     string
	filter  Filter
	helpers errgroup.Group
	found   atomic.Int64
}

// listing is a directory's entries by name, and by their indexes what is in those that are directories.
type listing struct {
	entries []Entry
	below   map[int]*listing
}

func (l *listing) appendTo(all []Entry) []Entry {
	for i, e := range l.entries {
		if all = append(all, e); e.Mode.IsDir() {
			all = l.below[i].appendTo(all)
		}
	}
	return all
}

func (s *scanner) list(name string, into *listing) error {
	dir, err := os.Open(filepath.Join(s.dir, name))
	if name != "" && errors.Is(err, fs.ErrNotExist) { // a game that is not paused has just removed it
		return nil
	} else if err != nil {
		return err
	}
	into.entries, err = s.describeAll(dir, name)
	if err := errors.Join(err, dir.Close()); err != nil {
		return err
	}
	into.below = map[int]*listing{}
	for i, e := range into.entries {
		if !e.Mode.IsDir() {
			continue
		}
		below := &listing{}
		into.below[i] = below
		if list := func() error { return s.list(e.Path, below) }; !s.helpers.TryGo(list) {
			if err := list(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *scanner) describeAll(dir *os.File, name string) (entries []Entry, _ error) {
	for s.found.Load() <= MaxEntries {
		infos, err := dir.Readdir(1024)
		if errors.Is(err, io.EOF) || name != "" && errors.Is(err, fs.ErrNotExist) {
			break
		} else if err != nil {
			return nil, err
		}
		entries = slices.Grow(entries, len(infos))
		for _, info := range infos {
			e, err := s.describe(strings.TrimPrefix(name+"/"+info.Name(), "/"), info)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			} else if err == nil && e.Path != "" {
				entries = append(entries, e)
				s.found.Add(1)
			}
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	return entries, nil
}

// describe returns no path for what is left out.
func (s *scanner) describe(name string, info fs.FileInfo) (Entry, error) {
	if s.filter.excludes(name) {
		return Entry{}, nil
	}
	switch mode := info.Mode(); mode.Type() {
	case 0:
		return Entry{
			Path: name, Mode: mode.Perm(), ModTime: info.ModTime().UnixNano(), Size: info.Size(), Stamp: StampOf(info),
		}, nil
	case fs.ModeDir:
		return Entry{Path: name, Mode: fs.ModeDir | mode.Perm()}, nil
	case fs.ModeSymlink:
		target, err := os.Readlink(filepath.Join(s.dir, name))
		return Entry{Path: name, Mode: fs.ModeSymlink, Target: target}, err
	}
	return Entry{}, nil
}

// Unchanged reports whether two scans saw the same at a path.
func (e Entry) Unchanged(before Entry) bool {
	return e.Path == before.Path && e.Mode == before.Mode && e.ModTime == before.ModTime && e.Size == before.Size &&
		e.Target == before.Target && e.Stamp == before.Stamp
}

// Read sets a file's chunks and size from what is at the given place now. Those that it has are in the store.
func (e *Entry) Read(w *chunk.Writer, at string) error {
	file, err := os.Open(at)
	if err != nil {
		return err
	}
	defer file.Close()
	e.Chunks, err = w.Add(file, e.Chunks...)
	e.Size = chunk.Size(e.Chunks)
	return err
}
