package folder

import (
	"bufio"
	"encoding/gob"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/worldtree/worldtree/internal/infra/snapshot"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// base is the snapshot that a folder was last the same as.
type base struct {
	Revision int64
	SHA256   string
	Size     int64
	Filter   snapshot.Filter
}

// index is a base with its entries. A file that still looks as it does here need not be read.
type index struct {
	base
	Entries []snapshot.Entry
	// Live has the files that were last read while the game ran. It may have written to
	// one through a memory map since, which need not show in the file's times.
	Live map[string]bool
}

// read decodes the first values of the index's file. An unreadable index counts as empty, which is safe.
func (f *Folder) read(values ...any) bool {
	file, err := os.Open(f.at("index"))
	if err != nil {
		return false
	}
	defer file.Close()
	decoder := gob.NewDecoder(bufio.NewReader(file))
	return !slices.ContainsFunc(values, func(value any) bool { return decoder.Decode(value) != nil })
}

func (f *Folder) readIndex() (x index) {
	if !f.read(&x.base, &x.Entries, &x.Live) {
		return index{}
	}
	return x
}

func (f *Folder) writeIndex(x index) error {
	x.Size, x.Filter = snapshot.Size(x.Entries), f.filter
	file, err := os.Create(f.at("index.new"))
	if err != nil {
		return err
	}
	encoder := gob.NewEncoder(file)
	err = errors.Join(encoder.Encode(x.base), encoder.Encode(x.Entries), encoder.Encode(x.Live),
		file.Sync(), file.Close())
	if err == nil {
		err = os.Rename(file.Name(), f.at("index"))
	}
	if err != nil {
		return err
	}
	f.sent = nil
	return os.RemoveAll(f.at("pending"))
}

func (x index) byPath() map[string]snapshot.Entry {
	known := make(map[string]snapshot.Entry, len(x.Entries))
	for _, e := range x.Entries {
		known[e.Path] = e
	}
	return known
}

// addPending records a checksum before its commit, so that the snapshot is recognised as this machine's
// even if the answer is lost.
func (f *Folder) addPending(sha256 string) error {
	f.sent = append(f.sent, sha256)
	file, err := os.OpenFile(f.at("pending"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(sha256 + "\n")
	return errors.Join(err, file.Sync(), file.Close())
}

func (f *Folder) pending() []string {
	text, _ := os.ReadFile(f.at("pending"))
	return append(strings.Fields(string(text)), f.sent...)
}

// current reports whether nobody but this machine has saved since the base.
func (b base) current(head wire.Folder, pending []string) bool {
	if head.Revision == b.Revision {
		return head.SHA256 == b.SHA256
	}
	// A first save goes on from the revision of one that a restore removed.
	return slices.Contains(pending, head.SHA256) && (b.Revision == 0 || head.Revision == b.Revision+1)
}

// difference is how a folder departs from its index.
type difference struct {
	// work says that files or links were added or changed.
	work bool
	// incomplete says that something is gone. By itself that is damage to a cache, and not work.
	incomplete bool
	// intact has the files that are as the index says.
	intact map[string]snapshot.Entry
}

func (f *Folder) compare(x index) (difference, error) {
	found, err := snapshot.Scan(f.Path(), f.filter)
	if errors.Is(err, fs.ErrNotExist) {
		return difference{incomplete: true}, nil
	} else if err != nil {
		return difference{}, err
	}
	d, known := difference{intact: map[string]snapshot.Entry{}}, x.byPath()
	for _, e := range found {
		before := known[e.Path]
		delete(known, e.Path)
		switch {
		case e.Mode.IsDir():
		case !e.Unchanged(before):
			d.work = true
		case e.Mode.IsRegular():
			d.intact[e.Path] = before
		}
	}
	d.incomplete = len(known) > 0
	return d, nil
}

// awaitTick returns once the disk's clock, which moves in steps, has passed the last change to any of
// the entries. Without that, a write in the same step would leave a file looking unchanged.
func (f *Folder) awaitTick(entries []snapshot.Entry) error {
	const longestTick = 2 * time.Second
	var newest int64
	for _, e := range entries {
		newest = max(newest, e.Stamp.Changed)
	}
	for {
		if err := os.WriteFile(f.at("tick"), []byte{0}, 0o600); err != nil {
			return err
		}
		info, err := os.Stat(f.at("tick"))
		if err = errors.Join(err, os.Remove(f.at("tick"))); err != nil {
			return err
		}
		// A file from further ahead was dated by another clock.
		if ahead := time.Duration(newest - snapshot.StampOf(info).Changed); ahead < 0 || ahead > longestTick {
			return nil
		}
		time.Sleep(time.Millisecond)
	}
}
