// Package archive downloads a build's files, verifies them and unpacks them safely.
package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// Limits bound what an archive may unpack to.
type Limits struct {
	Bytes   int64
	Entries int
}

// LimitsFor allows an archive of this size all that a game's files could honestly grow to.
func LimitsFor(size int64) Limits {
	return Limits{Bytes: min(max(100*size, 256<<20), 128<<30), Entries: 500_000}
}

// Unpack writes a .tar.gz, .tar or .zip, known by its content, into an empty folder.
// It keeps modification times and leaves out a Mac's metadata.
// Nothing is written outside it. After an error the caller removes the folder.
func Unpack(ctx context.Context, from *io.SectionReader, folder string, limits Limits) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	t := &tree{root: root, limits: limits}
	head := make([]byte, 262)
	_, _ = from.ReadAt(head, 0) // A short file matches no format.
	switch {
	case string(head[257:]) == "ustar":
		err = untar(ctx, t, from)
	case bytes.HasPrefix(head, []byte("PK")):
		err = unzip(ctx, t, from)
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		var plain io.Reader
		if plain, err = gzip.NewReader(from); err == nil {
			// Headers and padding are bounded too.
			err = untar(ctx, t, io.LimitReader(plain, limits.Bytes+int64(limits.Entries+1)*4096))
		}
	default:
		err = errors.New("it is not a .tar.gz, .tar or .zip; pack the archive as one of those")
	}
	if err != nil {
		return err
	}
	return t.finish()
}

func untar(ctx context.Context, t *tree, from io.Reader) error {
	reader := tar.NewReader(from)
	for {
		h, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("it is damaged (%w); pack it again", err)
		}
		e := entry{name: h.Name, mode: fs.FileMode(h.Mode) & fs.ModePerm, size: h.Size, target: h.Linkname, content: reader}
		e.modified = h.ModTime
		switch h.Typeflag {
		case tar.TypeXGlobalHeader:
			continue
		case tar.TypeReg, tar.TypeGNUSparse:
		case tar.TypeLink:
			e.hard = true
		case tar.TypeDir:
			e.mode |= fs.ModeDir
		case tar.TypeSymlink:
			e.mode |= fs.ModeSymlink
		default:
			e.mode |= fs.ModeIrregular
		}
		if err := t.add(ctx, e); err != nil {
			return err
		}
	}
}

func unzip(ctx context.Context, t *tree, from *io.SectionReader) error {
	reader, err := zip.NewReader(from, from.Size())
	if err != nil {
		return fmt.Errorf("it is damaged (%w); pack it again", err)
	}
	for _, file := range reader.File {
		if err := unzipOne(ctx, t, file); err != nil {
			return err
		}
	}
	return nil
}

func unzipOne(ctx context.Context, t *tree, file *zip.File) error {
	content, err := file.Open()
	if err != nil {
		return fmt.Errorf("%.200q: %w; pack it again, with deflate", file.Name, err)
	}
	defer content.Close()
	name := zipName(file)
	e := entry{name: name, mode: file.Mode(), size: int64(min(file.UncompressedSize64, 1<<62)), content: content}
	if file.ModifiedDate != 0 { //nolint:staticcheck // Modified makes a date of 1979 out of none.
		e.modified = file.Modified
	}
	const unix, macOS = 3, 19
	if system := file.CreatorVersion >> 8; system != unix && system != macOS {
		e.mode |= 0o111 // It has no executable bits to keep, and one of its files is the game.
	}
	if strings.HasSuffix(name, "/") {
		e.mode = fs.ModeDir
	}
	if e.mode&fs.ModeSymlink != 0 {
		target, err := io.ReadAll(io.LimitReader(content, maxPath+1))
		if err != nil {
			return fmt.Errorf("%.200q: %w", name, err)
		}
		e.target = string(target)
	}
	return t.add(ctx, e)
}

// zipName undoes what Windows tools write: backslashes, and the format's old encoding, CP437.
// Many tools write UTF-8 without setting its flag, so a name that is valid UTF-8 is taken as that.
func zipName(file *zip.File) string {
	const flagUTF8 = 0x800
	name := file.Name
	if file.Flags&flagUTF8 == 0 && !utf8.ValidString(name) {
		name, _ = charmap.CodePage437.NewDecoder().String(name) // Every byte is a character.
	}
	return strings.ReplaceAll(name, `\`, "/")
}
