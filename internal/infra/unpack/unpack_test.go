//go:build linux || darwin

package unpack_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/unpack"
	"github.com/worldtree/worldtree/internal/testkit/leaks"
	"github.com/worldtree/worldtree/providers"
)

func TestMain(m *testing.M) { leaks.Main(m) }

// item's text is a file's content or a link's target.
type item struct {
	name string
	mode fs.FileMode
	text string
}

const (
	link = fs.ModeSymlink | 0o777
	hard = fs.ModeTemporary
)

var packed = time.Date(2020, 2, 3, 4, 5, 6, 0, time.UTC)

func asTar(items ...item) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, i := range items {
		h := &tar.Header{Name: i.name, Mode: int64(i.mode.Perm()), Linkname: i.text, ModTime: packed}
		if i.mode&fs.ModeSetuid != 0 {
			h.Mode |= 0o4000
		}
		switch {
		case i.mode == link:
			h.Typeflag = tar.TypeSymlink
		case i.mode == hard:
			h.Typeflag = tar.TypeLink
		case i.mode.IsDir():
			h.Typeflag = tar.TypeDir
		case i.mode&fs.ModeDevice != 0:
			h.Typeflag = tar.TypeBlock
		default:
			h.Linkname, h.Size = "", int64(len(i.text))
		}
		_ = w.WriteHeader(h)
		_, _ = io.WriteString(w, i.text)
	}
	_ = w.Close()
	return out.Bytes()
}

func asTarGz(items ...item) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(asTar(items...))
	_ = w.Close()
	return out.Bytes()
}

func asZip(items ...item) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, i := range items {
		h := &zip.FileHeader{Name: i.name, Method: zip.Deflate, Modified: packed}
		if i.mode != 0 {
			h.SetMode(i.mode)
		}
		file, _ := w.CreateHeader(h)
		_, _ = io.WriteString(file, i.text)
	}
	_ = w.Close()
	return out.Bytes()
}

var (
	formats = map[string]func(...item) []byte{"tar": asTar, "tar.gz": asTarGz, "zip": asZip}
	good    = []item{{"./", fs.ModeDir, ""}, {"./bin/game", fs.ModeSetuid | 0o777, "run"}, {"maps/é", 0o666, "map"}, {"bin/map", link, "../maps/é"}}
)

// unpacked also checks what must hold of any input.
func unpacked(t *testing.T, data []byte) (string, error) {
	parent, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	folder := filepath.Join(parent, "build")
	require.NoError(t, os.Mkdir(folder, 0o755))
	outcome := unpack.Unpack(t.Context(), io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), folder, unpack.Limits{Bytes: 1000, Entries: 8})
	require.NoError(t, filepath.Walk(parent, func(path string, info fs.FileInfo, err error) error {
		require.NoError(t, err)
		if path == parent {
			return nil
		}
		require.Zero(t, info.Mode()&^(fs.ModeDir|fs.ModeSymlink|fs.ModePerm), path)
		require.True(t, !info.Mode().IsRegular() || info.Size() <= 1000, path)
		if target, err := filepath.EvalSymlinks(path); err == nil {
			require.True(t, strings.HasPrefix(target+"/", folder+"/"), "%s leads to %s", path, target)
		}
		return nil
	}))
	return folder, outcome
}

func modeOf(t *testing.T, path string) fs.FileMode {
	info, err := os.Stat(path)
	require.NoError(t, err)
	return info.Mode()
}

func TestUnpack(t *testing.T) {
	for name, pack := range formats {
		folder, err := unpacked(t, pack(good...))
		require.NoError(t, err, name)
		text, err := os.ReadFile(folder + "/bin/map")
		require.NoError(t, err)
		require.Equal(t, "map", string(text))
		require.EqualValues(t, 0o700, modeOf(t, folder+"/bin/game")&0o722, name)
		require.EqualValues(t, 0o600, modeOf(t, folder+"/maps/é")&0o733, name)
	}
}

func TestAZipFromWindowsCanBeRun(t *testing.T) {
	folder, err := unpacked(t, asZip(item{`bin\`, 0, ""}, item{`bin\game`, 0, "run"}))
	require.NoError(t, err)
	require.NotZero(t, modeOf(t, folder+"/bin/game")&0o100)
}

func TestZipNamesInCP437(t *testing.T) {
	folder, err := unpacked(t, asZip(item{"Maps\\for\x88t.map", 0, "x"}))
	require.NoError(t, err)
	require.FileExists(t, folder+"/Maps/forêt.map")
}

func TestTimesAreKeptAndAMacsMetadataIsNot(t *testing.T) {
	for name, pack := range formats {
		folder, err := unpacked(t, pack(
			item{"./mods/", fs.ModeDir, ""}, item{"./mods/._caves.jar", 0o644, "x"},
			item{"./mods/caves.jar", 0o644, "x"},
			item{"__MACOSX/", fs.ModeDir, ""}, item{"__MACOSX/mods/._caves.jar", 0o644, "x"}, item{"._.", 0o644, "x"},
		))
		require.NoError(t, err)
		found := map[string]time.Time{}
		require.NoError(t, filepath.Walk(folder, func(path string, info fs.FileInfo, err error) error {
			if err == nil && path != folder {
				found[path[len(folder):]] = info.ModTime().UTC()
			}
			return err
		}))
		require.Equal(t, map[string]time.Time{"/mods": packed, "/mods/caves.jar": packed}, found, name)
	}
}

var bad = map[string]struct {
	items []item
	says  string
}{
	"absolute":        {[]item{{"/game", 0o644, "x"}}, "outside"},
	"drive":           {[]item{{"C:/game", 0o644, "x"}}, "outside"},
	"up":              {[]item{{"../game", 0o644, "x"}}, "outside"},
	"down and up":     {[]item{{"a/../game", 0o644, "x"}}, "outside"},
	"backslashes":     {[]item{{`..\game`, 0o644, "x"}}, "outside"},
	"absolute link":   {[]item{{"a", link, "/"}}, "outside"},
	"link up":         {[]item{{"a/b", link, "../.."}}, "outside"},
	"link under link": {[]item{{"a", link, "."}, {"a/b", link, ".."}}, "under it"},
	"file under link": {[]item{{"a", link, "b"}, {"a/c", 0o644, "x"}}, "under it"},
	"device":          {[]item{{"a", fs.ModeDevice | 0o644, ""}}, "device"},
	"large":           {[]item{{"a", 0o644, strings.Repeat("0", 600)}, {"b", 0o644, strings.Repeat("0", 600)}}, "more than 1000 bytes"},
	"many":            {[]item{{"a/b/c/d/e/f/g/h/i/j", 0o644, ""}, {"k", 0o644, ""}}, "more than 8 entries"},
}

func TestUnpackRefuses(t *testing.T) {
	for name, c := range bad {
		for format, pack := range formats {
			_, err := unpacked(t, pack(c.items...))
			require.ErrorContains(t, err, c.says, "%s in %s", name, format)
		}
	}
	_, err := unpacked(t, asTar(item{"a", hard, "../b"}))
	require.ErrorContains(t, err, "outside")
	_, err = unpacked(t, []byte("<html>"))
	require.ErrorContains(t, err, "not a .tar.gz")
	_, err = unpacked(t, asTar(good...)[:700])
	require.ErrorContains(t, err, "damaged")
}

func FuzzUnpack(f *testing.F) {
	for _, pack := range formats {
		f.Add(pack(good...))
		for _, c := range bad {
			f.Add(pack(c.items...))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) { _, _ = unpacked(t, data) })
}

// FuzzLinks gets past the headers' checksums, which stop most of FuzzUnpack's inputs.
func FuzzLinks(f *testing.F) {
	f.Add("a", ".", "b", "a/..", "c")
	f.Add("a/b", "..", "c", "a/b/../x", "c/d")
	f.Fuzz(func(t *testing.T, a, toA, b, toB, file string) {
		_, _ = unpacked(t, asTar(item{a, link, toA}, item{b, link, toB}, item{file, 0o644, "x"}))
	})
}

func TestPull(t *testing.T) {
	data := asTarGz(good...)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/good":
			w.Header().Set("Content-Encoding", "gzip") // as some stores say of a .tar.gz
			_, _ = w.Write(data)
		case "/other":
			_, _ = w.Write(asTar(good[1]))
		case "/large":
			_, _ = w.Write(make([]byte, 20_000))
		case "/stalls":
			<-r.Context().Done()
		case "/busy":
			w.WriteHeader(http.StatusServiceUnavailable)
		case "/drops":
			panic(http.ErrAbortHandler)
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	for path, says := range map[string]string{"/good": "", "/other": "checksum", "/large": "larger than", "/stalls": "nothing came", "/drops": "EOF", "/gone": "404", "/busy": "503"} {
		p := unpack.Puller{MaxSize: 10_000, Stall: time.Minute, Scratch: t.TempDir()}
		if path == "/stalls" {
			p.Stall = 50 * time.Millisecond
		}
		a := providers.Archive{URL: strings.Replace(server.URL, "//", "//secret:secret@", 1) + path + "?key=secret", SHA256: fmt.Sprintf("%X", sha256.Sum256(data))}
		folder, progress := filepath.Join(t.TempDir(), "build"), 0.0
		if err := p.Pull(t.Context(), a, folder, func(share float64) { progress = share }); says == "" {
			require.NoError(t, err)
			require.FileExists(t, folder+"/bin/game")
			require.EqualValues(t, 1, progress)
		} else {
			require.ErrorContains(t, err, says)
			require.Equal(t, path == "/other" || path == "/large" || path == "/gone", errors.Is(err, unpack.ErrBad), path)
			require.NotContains(t, err.Error(), "secret")
			require.NoDirExists(t, folder)
		}
		left, _ := os.ReadDir(p.Scratch)
		require.Empty(t, left)
	}
}
