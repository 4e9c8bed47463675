//go:build linux || darwin

package runner_test

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/host/runner"
	"github.com/worldtree/worldtree/providers"
)

var tags = providers.Tags{Proxy: "p", Collection: "c", Instance: "i"}

type jsonLine struct {
	providers.Tags
	Time                   time.Time
	Msg, Stream, Container string
	Truncated              bool
	Dropped                int
}

func withJSONLogs(dir string) runner.Options {
	o := options(dir)
	o.JSONLogs = true
	return o
}

// startAndLeave is a manager that ends as soon as its game has started.
func startAndLeave(dir, id, text string) error {
	r, err := runner.New(withJSONLogs(dir))
	if err == nil {
		_, err = r.Start(providers.WithTags(context.Background(), tags), id, script(text), providers.Assignment{Token: token})
	}
	return err
}

func (r rig) jsonLines(id string) (lines []jsonLine) {
	text, err := os.ReadFile(filepath.Join(r.dir, "logs", id+".jsonl"))
	require.NoError(r.t, err)
	require.True(r.t, utf8.Valid(text))
	for line := range strings.Lines(string(text)) {
		var l jsonLine
		require.NoError(r.t, json.Unmarshal([]byte(line), &l), "%.100s", line)
		lines = append(lines, l)
	}
	return lines
}

func TestJSONLogsGoOnWithoutTheManager(t *testing.T) {
	t.Parallel()
	dir, id := t.TempDir(), uuid.NewString()
	r := open(t, options(dir))
	output, err := exec.Command(os.Args[0], "start-and-leave", dir, id, `
		until [ -e `+dir+`/go ]; do sleep 0.02; done
		printf '\033[31mred\033[0m "quoted"\r\n\n\377\000 %s\n' "$JWT_TOKEN"
		printf '%8190s%s' '' "$JWT_TOKEN"; head -c 3000000 /dev/zero | tr '\0' x; echo
		until grep -q truncated `+dir+`/logs/*.jsonl 2>/dev/null; do sleep 0.02; done
		printf 'map not found' >&2; exit 3`).CombinedOutput()
	require.NoError(t, err, "%s", output)
	began := time.Now()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "go"), nil, 0o600))
	require.Equal(t, "exit status 3: map not found", r.exit())
	c := r.list()[0]
	require.Len(t, r.log(c, 3_000_000), 3_000_000)
	require.NoError(t, r.Stop(t.Context(), id, 0))

	lines := r.jsonLines(id)
	for i := range lines {
		require.WithinRange(t, lines[i].Time, began, time.Now())
		lines[i].Time = time.Time{}
	}
	require.Equal(t, []jsonLine{
		{Tags: tags, Container: id, Stream: "stdout", Msg: `red "quoted"`},
		{Tags: tags, Container: id, Stream: "stdout", Msg: "\ufffd\x00 " + strings.Repeat("*", len(token))},
		{Tags: tags, Container: id, Stream: "stdout", Msg: strings.Repeat(" ", 8190) + "**", Truncated: true},
		{Tags: tags, Container: id, Stream: "stderr", Msg: "map not found"},
	}, lines)
}

func TestAFloodIsCountedAndKeptAsText(t *testing.T) {
	t.Parallel()
	const printed = 500_000
	r := open(t, withJSONLogs(t.TempDir()))
	c := r.start(script(`yes | head -n 500000`))
	require.Equal(t, "exit status 0: y", r.exit())
	require.NoError(t, r.Stop(t.Context(), c.ProviderID, 0))
	require.Len(t, r.log(c, 4*printed), 2*printed)
	var kept, dropped int
	for _, line := range r.jsonLines(c.ProviderID) {
		if dropped += line.Dropped; line.Msg == "y" {
			kept++
		}
	}
	require.Positive(t, dropped)
	require.Equal(t, printed, kept+dropped)
}

func TestReopeningTheOutputErasesNothing(t *testing.T) {
	t.Parallel()
	for _, o := range []runner.Options{options(t.TempDir()), withJSONLogs(t.TempDir())} {
		r := open(t, o)
		c := r.start(script(`echo one; echo two > /dev/stderr; echo three > /dev/stdout`))
		r.exit()
		require.ElementsMatch(t, []string{"one", "two", "three"}, strings.Fields(r.log(c, 100)))
	}
}

func TestAnEndlessLogIsBounded(t *testing.T) {
	t.Parallel()
	r := open(t, options(t.TempDir()))
	c := r.start(script(`seq 3000000`)) // 22 MB
	require.Equal(t, "exit status 0: 3000000", r.exit())
	files, err := os.ReadDir(filepath.Join(r.dir, "logs"))
	require.NoError(t, err)
	require.Len(t, files, 2)
	for _, file := range files {
		info, err := file.Info()
		require.NoError(t, err)
		require.LessOrEqual(t, info.Size(), int64(4<<20))
	}
	lines := strings.Fields(r.log(c, 4<<20))
	require.Len(t, lines, 4<<20/len("3000000\n"))
	require.Equal(t, strconv.Itoa(3000001-len(lines)), lines[0], "nothing is lost where the two files meet")
}

func TestALogThatCannotBeWrittenStopsNoGame(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("there is no /dev/full")
	}
	r, id := open(t, withJSONLogs(t.TempDir())), uuid.NewString()
	for _, name := range []string{id + ".log", id + ".jsonl"} {
		require.NoError(t, os.Symlink("/dev/full", filepath.Join(r.dir, "logs", name)))
	}
	_, err := r.Start(t.Context(), id, script(`seq 100000 && exit 7`), providers.Assignment{})
	require.NoError(t, err)
	require.Equal(t, "exit status 7", r.exit())
}
