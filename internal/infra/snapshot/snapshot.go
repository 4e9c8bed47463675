// Package snapshot describes one moment of a folder: its files, modes, links and chunks. docs/saves.md has the format.
package snapshot

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/worldtree/worldtree/internal/infra/chunk"
)

const (
	// MaxEntries is how many files, directories and links a folder may hold.
	MaxEntries = 500_000

	header  = "worldtree-snapshot 1"
	maxPath = 4096
)

// Why a snapshot is refused.
var (
	ErrInvalid  = errors.New("the snapshot is not valid")
	ErrTooLarge = errors.New("the folder is too large")
)

// Entry is a file, a directory or a symbolic link.
type Entry struct {
	// Path is relative, with slashes. It need not be UTF-8.
	Path string
	// Mode has the type and the permissions.
	Mode fs.FileMode
	// ModTime, in Unix nanoseconds, Size and Chunks are a file's, and Target is a link's.
	ModTime, Size int64
	Chunks        []chunk.Ref
	Target        string
	// Stamp is what Scan saw of a file beside the above. It is not part of a snapshot.
	Stamp Stamp
}

// Size adds up the files.
func Size(entries []Entry) (size int64) {
	for _, e := range entries {
		size += e.Size
	}
	return size
}

// CheckSize refuses a folder of more than limit bytes, or of too many entries.
func CheckSize(entries int, size, limit int64) error {
	switch {
	case entries > MaxEntries:
		return fmt.Errorf("%w: it has more than %d files; leave some out with wrap.folder.exclude",
			ErrTooLarge, MaxEntries)
	case size > limit:
		return fmt.Errorf("%w: it is past the limit of %d bytes; leave files out with wrap.folder.exclude, "+
			"or raise saves.max_folder_size in worldtree.yaml", ErrTooLarge, limit)
	}
	return nil
}

// Encode writes entries, which are in the order of Scan.
func Encode(entries []Entry) []byte {
	text := bytes.NewBufferString(header + "\n")
	for _, e := range entries {
		switch e.Mode.Type() {
		case fs.ModeDir:
			fmt.Fprintf(text, "dir %s %o\n", escape(e.Path), e.Mode.Perm())
		case fs.ModeSymlink:
			fmt.Fprintf(text, "link %s %s\n", escape(e.Path), escape(e.Target))
		default:
			fmt.Fprintf(text, "file %s %o %d\n", escape(e.Path), e.Mode.Perm(), e.ModTime)
			for _, ref := range e.Chunks {
				fmt.Fprintf(text, "chunk %x\n", chunk.EncodeRefs(ref))
			}
		}
	}
	text.WriteString("end\n")
	return text.Bytes()
}

func escape(name string) string { return strings.ReplaceAll(url.PathEscape(name), "%2F", "/") }

// ReadAll returns the entries of a snapshot that has been accepted before.
func ReadAll(r io.Reader) (entries []Entry, err error) {
	err = Decode(r, 1<<62, func(e Entry) error {
		entries = append(entries, e)
		return nil
	})
	return entries, err
}

// Decode calls each for every entry of a snapshot of at most limit bytes. An entry that it is given
// lies in a directory that came before it, so none leads out of the folder or through a link.
func Decode(r io.Reader, limit int64, each func(Entry) error) error {
	lines := bufio.NewScanner(r)
	d := decoder{each: each, limit: limit}
	for number := 1; lines.Scan() && lines.Err() == nil; number++ {
		if err := d.take(number, lines.Text()); err != nil {
			return err
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong), err == nil && !d.ended:
		return fmt.Errorf("%w: it is cut short", ErrInvalid)
	default:
		return err
	}
}

type decoder struct {
	each        func(Entry) error
	limit, size int64
	entries     int
	// last is held back until all its chunks have come.
	last  Entry
	ended bool
}

func (d *decoder) take(number int, line string) error {
	invalid := func(why string) error { return fmt.Errorf("%w: line %d %s", ErrInvalid, number, why) }
	if d.ended || (number == 1) != (line == header) {
		return invalid("is not where this version of worldtree expects it")
	}
	if number == 1 {
		return nil
	}
	if encoded, ok := strings.CutPrefix(line, "chunk "); ok {
		if !d.addChunk(encoded) {
			return invalid("is not the next chunk of a file")
		}
		return CheckSize(d.entries, d.size, d.limit)
	}
	if d.entries > 0 {
		if err := d.each(d.last); err != nil {
			return err
		}
	}
	if d.ended = line == "end"; d.ended {
		return nil
	}
	e, ok := parse(strings.Split(line, " "))
	if !ok || !follows(d.last, e.Path) {
		return invalid("is not the next entry of the folder")
	}
	d.last = e
	d.entries++
	return CheckSize(d.entries, d.size, d.limit)
}

func (d *decoder) addChunk(encoded string) bool {
	raw, hexErr := hex.DecodeString(encoded)
	refs, err := chunk.DecodeRefs(raw)
	e := &d.last
	if hexErr != nil || err != nil || len(refs) != 1 || d.entries == 0 || !e.Mode.IsRegular() {
		return false
	}
	if len(e.Chunks) > 0 && e.Chunks[len(e.Chunks)-1].Size < chunk.MinSize { // which bounds their number
		return false
	}
	e.Chunks = append(e.Chunks, refs[0])
	e.Size += int64(refs[0].Size)
	d.size += int64(refs[0].Size)
	return true
}

func parse(words []string) (e Entry, ok bool) {
	if len(words) < 3 {
		return e, false
	}
	var pathErr, err error
	e.Path, pathErr = url.PathUnescape(words[1])
	permissions, modeErr := strconv.ParseUint(words[2], 8, 9)
	switch kind := words[0]; {
	case kind == "dir" && len(words) == 3:
		e.Mode, err = fs.ModeDir|fs.FileMode(permissions), modeErr
	case kind == "file" && len(words) == 4 && modeErr == nil:
		e.Mode = fs.FileMode(permissions)
		e.ModTime, err = strconv.ParseInt(words[3], 10, 64)
	case kind == "link" && len(words) == 3 && words[2] != "":
		e.Mode = fs.ModeSymlink
		e.Target, err = url.PathUnescape(words[2])
	default:
		return e, false
	}
	fits := max(len(e.Path), len(e.Target)) <= maxPath
	return e, pathErr == nil && err == nil && fits && !strings.Contains(e.Path+e.Target, "\x00")
}

// follows reports whether a walk, depth first and by name, could come to name right after last.
func follows(last Entry, name string) bool {
	parts := strings.Split(name, "/")
	if slices.ContainsFunc(parts, func(part string) bool { return part == "" || part == "." || part == ".." }) {
		return false
	}
	dir := path.Dir(name)
	inOpenDir := dir == "." || strings.HasPrefix(last.Path, dir+"/") || dir == last.Path && last.Mode.IsDir()
	return inOpenDir && comparePaths(last.Path, name) < 0
}
