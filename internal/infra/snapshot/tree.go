package snapshot

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

// Tree gathers entries that come in any order, as an archive's do. The zero value is empty.
type Tree struct{ byPath map[string]Entry }

// Add also adds the directories above the entry. As in tar, the last file of a name holds.
func (t *Tree) Add(e Entry) error {
	if t.byPath == nil {
		t.byPath = map[string]Entry{".": {Path: ".", Mode: fs.ModeDir}}
	}
	if before, taken := t.byPath[e.Path]; taken && before.Mode.Type() != e.Mode.Type() {
		return errors.New("another entry of another kind has that name; " +
			"no other entry may have a file's or link's name, or lie under it")
	}
	if dir := path.Dir(e.Path); !t.byPath[dir].Mode.IsDir() {
		if err := t.Add(Entry{Path: dir, Mode: fs.ModeDir | 0o755}); err != nil {
			return err
		}
	}
	t.byPath[e.Path] = e
	return CheckSize(len(t.byPath)-1, 0, 0)
}

// Copy adds a file with the content of an earlier one.
func (t *Tree) Copy(from, to string) error {
	e, found := t.byPath[from]
	if !found || !e.Mode.IsRegular() {
		return errors.New("it is a hard link to no earlier file")
	}
	e.Path = to
	return t.Add(e)
}

// Entries returns them in the order of Scan.
func (t *Tree) Entries() []Entry {
	entries := slices.DeleteFunc(slices.Collect(maps.Values(t.byPath)), func(e Entry) bool { return e.Path == "." })
	slices.SortFunc(entries, func(a, b Entry) int { return comparePaths(a.Path, b.Path) })
	return entries
}

// comparePaths puts all that is in a directory right after it.
func comparePaths(a, b string) int {
	return strings.Compare(strings.ReplaceAll(a, "/", "\x00"), strings.ReplaceAll(b, "/", "\x00"))
}
