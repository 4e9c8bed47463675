// Package unpack reads tar and zip files safely, and downloads, verifies and unpacks a build's.
package unpack

import (
	"archive/tar"
	"archive/zip"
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
	err = Walk(ctx, from, func(io.Reader) (*io.SectionReader, error) { return from, nil }, limits, t.add)
	if err != nil {
		return err
	}
	return t.finish()
}

func (w *walker) untar(from io.Reader) error {
	reader := tar.NewReader(from)
	for {
		h, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return damaged(err)
		}
		e := Entry{
			Name: h.Name, Mode: fs.FileMode(h.Mode) & fs.ModePerm, Size: h.Size, Target: h.Linkname, Content: reader,
		}
		e.Modified = h.ModTime
		switch h.Typeflag {
		case tar.TypeXGlobalHeader:
			continue
		case tar.TypeReg, tar.TypeGNUSparse:
		case tar.TypeLink:
			e.Hard = true
		case tar.TypeDir:
			e.Mode |= fs.ModeDir
		case tar.TypeSymlink:
			e.Mode |= fs.ModeSymlink
		default:
			e.Mode |= fs.ModeIrregular
		}
		if err := w.add(e); err != nil {
			return err
		}
	}
}

func (w *walker) unzip(from *io.SectionReader) error {
	reader, err := zip.NewReader(from, from.Size())
	if err != nil {
		return damaged(err)
	}
	for _, file := range reader.File {
		if err := w.unzipOne(file); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) unzipOne(file *zip.File) error {
	content, err := file.Open()
	if err != nil {
		return fmt.Errorf("%.200q: %w; pack it again, with deflate", file.Name, err)
	}
	defer content.Close()
	name := zipName(file)
	e := Entry{Name: name, Mode: file.Mode(), Size: int64(min(file.UncompressedSize64, 1<<62)), Content: content}
	if file.ModifiedDate != 0 { //nolint:staticcheck // Modified makes a date of 1979 out of none.
		e.Modified = file.Modified
	}
	const unix, macOS = 3, 19
	if system := file.CreatorVersion >> 8; system != unix && system != macOS {
		e.Mode |= 0o111 // It has no executable bits to keep, and one of its files is the game.
	}
	if strings.HasSuffix(name, "/") {
		e.Mode = fs.ModeDir
	}
	if e.Mode&fs.ModeSymlink != 0 {
		target, err := io.ReadAll(io.LimitReader(content, maxPath+1))
		if err != nil {
			return fmt.Errorf("%.200q: %w", name, err)
		}
		e.Target = string(target)
	}
	return w.add(e)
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
