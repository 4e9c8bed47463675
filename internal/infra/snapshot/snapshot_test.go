package snapshot

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/chunk"
)

// stored is format 1 as it stands in databases and exports. It must always open.
const stored = `worldtree-snapshot 1
dir world 755
file world/for%EAt%20%0A.map 640 1700000000000000001
chunk 60be9861750facbfad8758254a2f76c0cfe78d54459a3bc187d49b1401fcd8e800000003
link world/newest ../world.txt
file world.txt 600 -5
end
`

func TestTheFormat(t *testing.T) {
	entries := []Entry{
		{Path: "world", Mode: fs.ModeDir | 0o755},
		{Path: "world/for\xeat \n.map", Mode: 0o640, ModTime: 1700000000000000001, Size: 3, Chunks: []chunk.Ref{chunk.RefOf([]byte("map"))}},
		{Path: "world/newest", Mode: fs.ModeSymlink, Target: "../world.txt"},
		{Path: "world.txt", Mode: 0o600, ModTime: -5},
	}
	require.Equal(t, stored, string(Encode(entries)))
	read, err := ReadAll(strings.NewReader(stored))
	require.NoError(t, err)
	require.Equal(t, entries, read)
}

func TestWhatIsNotASnapshot(t *testing.T) {
	piece := fmt.Sprintf("chunk %x\n", chunk.EncodeRefs(chunk.RefOf([]byte("map"))))
	for name, lines := range map[string]string{
		"up":                    "file ../a 644 0\n",
		"up, escaped":           "dir %2E%2E 755\n",
		"absolute":              "file /a 644 0\n",
		"under a link":          "link a /etc\nfile a/passwd 644 0\n",
		"under a file":          "file a 644 0\nfile a/b 644 0\n",
		"under nothing":         "file a/b 644 0\n",
		"twice":                 "link a b\ndir a 755\n",
		"back in a closed one":  "dir a 755\ndir b 755\nfile a/c 644 0\n",
		"setuid":                "file a 4755 0\n",
		"a NUL":                 "file a%00 644 0\n",
		"a directory's chunk":   "dir a 755\n" + piece,
		"tiny chunks":           "file a 644 0\n" + piece + piece,
		"more after the end":    "end\n",
		"a line without an end": "file " + strings.Repeat("a", 1<<20),
	} {
		_, err := ReadAll(strings.NewReader(header + "\n" + lines + "end\n"))
		require.ErrorIs(t, err, ErrInvalid, name)
	}
	for _, text := range []string{"", strings.TrimSuffix(stored, "end\n"), strings.Replace(stored, " 1\n", " 2\n", 1)} {
		_, err := ReadAll(strings.NewReader(text))
		require.ErrorIs(t, err, ErrInvalid)
	}
	require.ErrorIs(t, Decode(strings.NewReader(stored), 2, func(Entry) error { return nil }), ErrTooLarge)
}

func TestScanAndTreeGiveAnOrderThatOpens(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a/b", "a.b", "a-b/c", "a/x.log", "logs/deep/c", "a/logs/c", "top/tmp", "a/top/tmp", "conf/x[1].ini"} {
		require.NoError(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o644))
	}
	require.NoError(t, syscall.Mkfifo(dir+"/pipe", 0o600))
	entries, err := Scan(dir, Filter{Patterns: []string{"*.log", "logs/", "top/t*"}, Paths: []string{"conf/x[1].ini"}})
	require.NoError(t, err)
	var paths []string
	var tree Tree
	for i, e := range entries {
		paths = append(paths, e.Path)
		require.NoError(t, tree.Add(entries[len(entries)-1-i]))
	}
	require.Equal(t, []string{"a", "a/b", "a/top", "a/top/tmp", "a-b", "a-b/c", "a.b", "conf", "top"}, paths)
	require.Equal(t, entries, tree.Entries())
	_, err = ReadAll(bytes.NewReader(Encode(entries)))
	require.NoError(t, err)
}

func FuzzDecode(f *testing.F) {
	f.Add(stored)
	f.Fuzz(func(t *testing.T, text string) {
		entries, err := ReadAll(strings.NewReader(text))
		if err != nil {
			return
		}
		dirs := map[string]bool{".": true}
		for _, e := range entries {
			require.True(t, filepath.IsLocal(e.Path) && dirs[filepath.Dir(e.Path)], "%q", e.Path)
			dirs[e.Path] = e.Mode.IsDir()
		}
		again, err := ReadAll(bytes.NewReader(Encode(entries)))
		require.NoError(t, err)
		require.Equal(t, entries, again)
	})
}
