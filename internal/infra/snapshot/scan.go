package snapshot

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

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
func Scan(dir string, filter Filter) (entries []Entry, err error) {
	err = filepath.WalkDir(dir, func(at string, found fs.DirEntry, err error) error {
		if at == dir {
			return err
		}
		name := filepath.ToSlash(at[len(dir)+1:])
		if filter.excludes(name) {
			if found.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		var e Entry
		if err == nil {
			e, err = describe(at, name, found)
		}
		switch {
		case errors.Is(err, fs.ErrNotExist): // a game that is not paused has just removed it
		case err != nil:
			return err
		case e.Path != "":
			entries = append(entries, e)
		}
		if len(entries) > MaxEntries {
			return fs.SkipAll
		}
		return nil
	})
	return entries, err
}

func describe(at, name string, found fs.DirEntry) (Entry, error) {
	info, err := found.Info()
	if err != nil {
		return Entry{}, err
	}
	switch mode := info.Mode(); mode.Type() {
	case 0:
		return Entry{
			Path: name, Mode: mode.Perm(), ModTime: info.ModTime().UnixNano(), Size: info.Size(), Stamp: StampOf(info),
		}, nil
	case fs.ModeDir:
		return Entry{Path: name, Mode: fs.ModeDir | mode.Perm()}, nil
	case fs.ModeSymlink:
		target, err := os.Readlink(at)
		return Entry{Path: name, Mode: fs.ModeSymlink, Target: target}, err
	}
	return Entry{}, nil
}

// Unchanged reports whether two scans saw the same at a path.
func (e Entry) Unchanged(before Entry) bool {
	return e.Path == before.Path && e.Mode == before.Mode && e.ModTime == before.ModTime && e.Size == before.Size &&
		e.Target == before.Target && e.Stamp == before.Stamp
}

// Read sets a file's chunks and size from what is at the given place now.
func (e *Entry) Read(w *chunk.Writer, at string) error {
	file, err := os.Open(at)
	if err != nil {
		return err
	}
	defer file.Close()
	e.Chunks, err = w.Add(file)
	e.Size = 0
	for _, ref := range e.Chunks {
		e.Size += int64(ref.Size)
	}
	return err
}
