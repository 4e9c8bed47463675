package unpack

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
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

var errOutside = errors.New(
	"it leads outside the archive's folder; pack the archive from inside its folder, with relative paths")

// Entry is a file, folder or link of any format.
type Entry struct {
	Name    string
	Mode    fs.FileMode
	Size    int64
	Content io.Reader
	// Target is a symbolic link's, or with Hard the name of an earlier file.
	Target string
	Hard   bool
	// Modified is zero if the archive does not say.
	Modified time.Time
}

// Walk reads a .tar.gz, .tar or .zip, known by its content, and calls each for its entries but a Mac's metadata.
// Their names are clean, and neither they nor their targets lead outside, so long as nothing is put under a link.
// A zip is read from its end, so whole is asked to make all of one readable in any order.
func Walk(
	ctx context.Context, from io.Reader, whole func(io.Reader) (*io.SectionReader, error),
	limits Limits, each func(Entry) error,
) error {
	w := &walker{ctx: ctx, limits: limits, each: each}
	buffered := bufio.NewReader(from)
	head, err := buffered.Peek(262)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case bytes.HasSuffix(head, []byte("ustar")):
		return w.untar(buffered)
	case bytes.HasPrefix(head, []byte("PK")):
		zipped, err := whole(buffered)
		if err != nil {
			return err
		}
		return w.unzip(zipped)
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return damaged(err)
		}
		// Headers and padding are bounded too.
		plain := io.LimitReader(unzipped, limits.Bytes+int64(limits.Entries+1)*4096)
		if err := w.untar(plain); err != nil {
			return err
		}
		if _, err := io.Copy(io.Discard, plain); errors.Is(err, gzip.ErrChecksum) { // which comes last
			return damaged(err)
		}
		return nil
	}
	return errors.New("it is not a .tar.gz, .tar or .zip; pack the archive as one of those")
}

func damaged(cause error) error { return fmt.Errorf("it is damaged (%w); pack it again", cause) }

type walker struct {
	ctx            context.Context
	limits         Limits
	each           func(Entry) error
	bytes          int64
	entries, links int
}

func local(name string) bool {
	parts := strings.Split(name, "/")
	drive := len(name) >= 2 && name[1] == ':'
	return !drive && filepath.IsLocal(name) && !strings.Contains(name, `\`) && !slices.Contains(parts, "..")
}

func (w *walker) add(e Entry) error {
	if err := errors.Join(w.ctx.Err(), w.check(e)); err != nil {
		return fmt.Errorf("%.200q: %w", e.Name, err)
	}
	return nil
}

func (l Limits) tooMany() error {
	return fmt.Errorf("the archive has more than %d entries or %d links; pack fewer", l.Entries, maxLinks)
}

func (w *walker) check(e Entry) error {
	w.entries++
	switch {
	case w.entries > w.limits.Entries || w.links > maxLinks:
		return w.limits.tooMany()
	case len(e.Name) > maxPath || len(e.Target) > maxPath || strings.Count(e.Name, "/") > maxDepth:
		return errors.New("the path is too long; shorten it")
	case !local(e.Name), e.Hard && !local(e.Target):
		return errOutside
	}
	e.Name, e.Target = path.Clean(e.Name), path.Clean(e.Target)
	switch {
	case isMacMetadata(e):
		return nil
	case e.Hard, e.Mode.IsDir():
	case e.Mode.Type() == fs.ModeSymlink:
		// Once it is clean, a target climbs only at its start, and so never out of another link.
		w.links++
		if path.IsAbs(e.Target) || !local(path.Join(path.Dir(e.Name), e.Target)) {
			return errOutside
		}
	case !e.Mode.IsRegular():
		return errors.New("it is a device, pipe or socket; pack only files, folders and links")
	case e.Size > w.limits.Bytes-w.bytes:
		return fmt.Errorf("%w than %d bytes, which is too much for its size; "+
			"leave out padding, or pack it as a plain .tar",
			ErrTooLarge, w.limits.Bytes)
	default:
		// Both formats' readers fail at more than the size that was declared.
		w.bytes += e.Size
		e.Content = watched{e.Content, func(int) error { return w.ctx.Err() }}
		if e.Mode&0o111 != 0 {
			e.Mode = 0o755
		} else {
			e.Mode = 0o644
		}
	}
	return w.each(e)
}

// ErrTooLarge says that an archive is past Limits.Bytes.
var ErrTooLarge = errors.New("the archive unpacks to more")

// isMacMetadata matches the AppleDouble files in which a Mac's tar and zip keep extended attributes.
func isMacMetadata(e Entry) bool {
	top, _, _ := strings.Cut(e.Name, "/")
	return top == "__MACOSX" || (!e.Mode.IsDir() && strings.HasPrefix(path.Base(e.Name), "._"))
}
