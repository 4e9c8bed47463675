package unpack

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"github.com/worldtree/worldtree/internal/infra/disk"
)

// tree is a folder being filled. Symbolic links are made last, so nothing is written through one,
// and each lies in a real folder, which makes its text enough to tell where it leads.
type tree struct {
	root    *os.Root
	limits  Limits
	entries int
	links   []Entry
	// folders get their times last, since filling one changes it.
	folders []Entry
}

func (t *tree) add(e Entry) error {
	t.entries++
	if t.entries > t.limits.Entries {
		return t.limits.tooMany()
	}
	if e.Mode.IsDir() {
		t.folders = append(t.folders, Entry{Name: e.Name, Modified: e.Modified})
		return t.mkdir(e.Name)
	}
	if err := t.mkdir(path.Dir(e.Name)); err != nil {
		return err
	}
	switch {
	case e.Hard:
		return t.root.Link(e.Target, e.Name)
	case e.Mode.Type() == fs.ModeSymlink:
		t.links = append(t.links, Entry{Name: e.Name, Target: e.Target})
		return nil
	}
	return t.write(e)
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

func (t *tree) write(e Entry) error {
	_ = t.root.Remove(e.Name) // As in tar, the last of a name holds.
	file, err := t.root.OpenFile(e.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, e.Mode)
	if err != nil {
		return err
	}
	size, err := io.Copy(file, e.Content)
	if err = errors.Join(err, disk.SyncFile(file, size), file.Close()); err != nil {
		return err
	}
	return t.root.Chtimes(e.Name, time.Time{}, e.Modified)
}

func (t *tree) finish() error {
	for _, e := range t.links {
		if err := t.root.Symlink(e.Target, e.Name); err != nil {
			return fmt.Errorf("%.200q: %w; no other entry may have a link's name or lie under it", e.Name, err)
		}
	}
	for _, e := range t.folders {
		_ = t.root.Chtimes(e.Name, time.Time{}, e.Modified) // A later entry may have taken its name.
	}
	// A folder with its final name is trusted, also after a power cut.
	return disk.SyncTree(t.root.Name())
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
