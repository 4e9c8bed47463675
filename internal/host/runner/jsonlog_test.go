package runner

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/providers"
)

func TestAJSONLogLearnsOfAClaimAndRotates(t *testing.T) {
	rec := record{ID: "spare", Spare: &spare{}}
	l := &jsonLog{path: filepath.Join(t.TempDir(), "spare.jsonl"), read: func() (record, error) { return rec, nil }}
	defer l.close()
	s, now := &stream{log: l, name: "stdout"}, time.Unix(0, 0)
	s.take([]byte("warm\nclai"), now, false)
	rec = record{ID: "spare", ClaimedAs: "k", Tags: providers.Tags{Proxy: "p"}}
	s.take([]byte("med\n"), now, false)
	require.NoError(t, os.Truncate(l.path, maxJSONLog))
	s.take([]byte("later\n"), now, false)

	before, err := os.ReadFile(l.path + rotated)
	require.NoError(t, err)
	require.Equal(t, `{"time":"1970-01-01T00:00:00Z","msg":"warm","stream":"stdout","container":"spare"}
{"time":"1970-01-01T00:00:00Z","msg":"claimed","stream":"stdout","proxy":"p","container":"k"}
`, string(bytes.TrimRight(before, "\x00")))
	after, err := os.ReadFile(l.path)
	require.NoError(t, err)
	require.Equal(t, 1, bytes.Count(after, []byte("\n")))
}
