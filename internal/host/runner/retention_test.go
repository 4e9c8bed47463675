package runner

import (
	"os"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
)

func TestLogsMakeRoomInOrder(t *testing.T) {
	now := time.Now()
	sets := []logSet{
		{names: []string{"quiet"}, size: 1, live: true},
		{names: []string{"loud"}, size: 10, live: true},
		{names: []string{"new"}, size: 10, written: now},
		{names: []string{"old"}, size: 10, written: now.Add(-time.Hour)},
		{names: []string{"expired"}, size: 10, written: now.Add(-2 * logLife)},
	}
	for bytes, want := range map[int64][]string{
		-1: {"expired"}, 10: {"expired"}, 11: {"expired", "old"}, 31: {"expired", "old", "new", "loud"},
	} {
		var got []string
		for _, set := range excessLogs(sets, bytes, now) {
			got = append(got, set.names...)
		}
		require.Equal(t, want, got)
	}
}

func TestLogsAreBoundedTogether(t *testing.T) {
	d, err := openDir(t.TempDir())
	require.NoError(t, err)
	sparse := func(path string, size int64) {
		require.NoError(t, os.WriteFile(path, nil, 0o600))
		require.NoError(t, os.Truncate(path, size))
	}
	for range 80 {
		sparse(d.jsonLogPath(uuid.NewString())+rotated, maxJSONLog)
	}
	unsupervised := uuid.NewString()
	require.NoError(t, d.write(record{ID: unsupervised}))
	sparse(d.logPath(unsupervised), 2*maxLogs)

	d.pruneLogs(time.Now())
	_, total := d.logSets()
	require.LessOrEqual(t, total, int64(maxLogs))
	text, err := tail(d.logPath(unsupervised), 2*maxTextLog, "")
	require.NoError(t, err)
	require.Equal(t, maxTextLog, len(text))
}
