package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	maxPath  = 1024
	maxDepth = 64
	// maxLinks bounds the memory of those that wait for finish.
	maxLinks = 10_000
)

var errOutside = errors.New("it leads outside the archive's folder; pack the archive from inside its folder, with relative paths")

// entry is a file, folder or link of any format.
type entry struct {
	name    string
	mode    fs.FileMode
	size    int64
	content io.Reader
	target  string
	hard    bool
	// modified is zero if the archive does not say.
	modified time.Time
}

// tree is a folder being filled. Symbolic links are made last, so nothing is written through one,
// and each lies in a real folder, which makes its text enough to tell where it leads.
type tree struct {
	root    *os.Root
	limits  Limits
	bytes   int64
	entries int
	links   []entry
	// folders get their times last, since filling one changes it.
	folders []entry
}

func local(name string) bool {
	parts := strings.Split(name, "/")
	drive := len(name) >= 2 && name[1] == ':'
	return !drive && filepath.IsLocal(name) && !strings.Contains(name, `\`) && !slices.Contains(parts, "..")
}

func (t *tree) add(ctx context.Context, e entry) error {
	if err := errors.Join(ctx.Err(), t.place(ctx, e)); err != nil {
		return fmt.Errorf("%.200q: %w", e.name, err)
	}
	return nil
}

func (t *tree) place(ctx context.Context, e entry) error {
	t.entries++
	switch {
	case t.entries > t.limits.Entries || len(t.links) > maxLinks:
		return fmt.Errorf("the archive has more than %d entries or %d links; pack fewer", t.limits.Entries, maxLinks)
	case len(e.name) > maxPath || len(e.target) > maxPath || strings.Count(e.name, "/") > maxDepth:
		return errors.New("the path is too long; shorten it")
	case !local(e.name):
		return errOutside
	}
	e.name = path.Clean(e.name)
	if isMacMetadata(e) {
		return nil
	}
	if e.mode.IsDir() {
		t.folders = append(t.folders, entry{name: e.name, modified: e.modified})
		return t.mkdir(e.name)
	}
	if err := t.mkdir(path.Dir(e.name)); err != nil {
		return err
	}
	switch {
	case e.hard && !local(e.target):
		return errOutside
	case e.hard:
		return t.root.Link(e.target, e.name)
	case e.mode.Type() == fs.ModeSymlink:
		// Once it is clean, a target climbs only at its start, and so never out of another link.
		e.target, e.content = path.Clean(e.target), nil
		if path.IsAbs(e.target) || !local(path.Join(path.Dir(e.name), e.target)) {
			return errOutside
		}
		t.links = append(t.links, e)
		return nil
	case e.mode.IsRegular():
		return t.write(ctx, e)
	}
	return errors.New("it is a device, pipe or socket; pack only files, folders and links")
}

// isMacMetadata matches the AppleDouble files in which a Mac's tar and zip keep extended attributes.
func isMacMetadata(e entry) bool {
	top, _, _ := strings.Cut(e.name, "/")
	return top == "__MACOSX" || (!e.mode.IsDir() && strings.HasPrefix(path.Base(e.name), "._"))
}

// mkdir counts the folders that it makes on the way as entries.
func (t *tree) mkdir(name string) error {
	if info, err := t.root.Lstat(name); err == nil && info.IsDir() {
		return nil
	}
	if parent := path.Dir(name); parent != "." {
		if _, err := t.root.Lstat(parent); err != nil {
			t.entries += strings.Count(name, "/")
		}
	}
	return t.root.MkdirAll(name, 0o755)
}

func (t *tree) write(ctx context.Context, e entry) error {
	if e.size > t.limits.Bytes-t.bytes {
		return fmt.Errorf("the archive unpacks to more than %d bytes, which is too much for its size; leave out padding, or pack it as a plain .tar", t.limits.Bytes)
	}
	t.bytes += e.size
	mode := fs.FileMode(0o644)
	if e.mode&0o111 != 0 {
		mode = 0o755
	}
	_ = t.root.Remove(e.name) // As in tar, the last of a name holds.
	file, err := t.root.OpenFile(e.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	// Both formats' readers fail at more than the size that was declared.
	_, err = io.Copy(file, watched{e.content, func(int) error { return ctx.Err() }})
	if err = errors.Join(err, syncFile(file), file.Close()); err != nil {
		return err
	}
	return t.root.Chtimes(e.name, time.Time{}, e.modified)
}

func (t *tree) finish() error {
	for _, e := range t.links {
		if err := t.root.Symlink(e.target, e.name); err != nil {
			return fmt.Errorf("%.200q: %w; no other entry may have a link's name or lie under it", e.name, err)
		}
	}
	for _, e := range t.folders {
		_ = t.root.Chtimes(e.name, time.Time{}, e.modified) // A later entry may have taken its name.
	}
	// A folder with its final name is trusted, also after a power cut.
	return syncTree(t.root)
}

// watched tells of each read, and fails when the listener does.
type watched struct {
	from io.Reader
	tell func(n int) error
}

func (w watched) Read(p []byte) (int, error) {
	n, err := w.from.Read(p)
	if stop := w.tell(n); stop != nil {
		return n, stop
	}
	return n, err
}
