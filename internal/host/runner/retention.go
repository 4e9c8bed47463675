package runner

import (
	"cmp"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/worldtree/worldtree/internal/infra/disk"
	"github.com/worldtree/worldtree/internal/world"
)

const (
	// At maxTextLog a log's text moves to a second file, over what that had.
	maxTextLog = 4 << 20
	rotated    = ".1"
	// maxLogs bounds all of a folder's logs together.
	maxLogs = 1 << 30
	// Of the containers that are gone, the newest keptLogs keep their logs for logLife.
	keptLogs = 200
	logLife  = 7 * 24 * time.Hour
)

// rotateLog copies and truncates, so that whoever has the log open goes on writing to it.
// On a full disk the copy is cut short, and the truncation makes room.
func rotateLog(path string) {
	log, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return
	}
	defer log.Close()
	if older, err := os.OpenFile(path+rotated, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600); err == nil {
		_, _ = log.Seek(-maxTextLog, io.SeekEnd) // A shorter file is copied whole.
		_, _ = io.CopyN(older, log, maxTextLog)
		_ = older.Close()
	}
	_ = log.Truncate(0)
}

func (d *dir) touchLog(id string, now time.Time) { _ = os.Chtimes(d.logPath(id), now, now) }

// logSet is one container's log files.
type logSet struct {
	names   []string
	size    int64
	written time.Time
	live    bool
}

// pruneLogs holds the logs to their bounds. What it cannot remove waits for the next time.
func (d *dir) pruneLogs(now time.Time) {
	sets, total := d.logSets()
	budget := int64(maxLogs)
	if free, known := disk.Free(d.root); known {
		budget = min(budget, (total+free)/2) // Logs never fill a small disk.
	}
	for _, set := range excessLogs(sets, total-budget, now) {
		for _, name := range set.names {
			if path := d.path("logs", name); set.live && !strings.HasSuffix(name, rotated) {
				_ = os.Truncate(path, 0)
			} else {
				_ = os.Remove(path)
			}
		}
	}
}

// excessLogs picks those that have expired, and more until so many bytes are freed:
// the oldest of the stopped containers, and then the largest of the running ones.
func excessLogs(sets []logSet, bytes int64, now time.Time) (excess []logSet) {
	stopped := slices.DeleteFunc(slices.Clone(sets), func(s logSet) bool { return s.live })
	live := slices.DeleteFunc(slices.Clone(sets), func(s logSet) bool { return !s.live })
	slices.SortFunc(stopped, func(a, b logSet) int { return a.written.Compare(b.written) })
	slices.SortFunc(live, func(a, b logSet) int { return cmp.Compare(b.size, a.size) })
	for i, set := range slices.Concat(stopped, live) {
		expired := !set.live && (i < len(stopped)-keptLogs || now.Sub(set.written) > logLife)
		if expired || bytes > 0 {
			excess, bytes = append(excess, set), bytes-set.size
		}
	}
	return excess
}

// logSets also rotates the logs that have no supervisor to do so.
func (d *dir) logSets() (sets []logSet, total int64) {
	// Logs are listed before records, which are written first, so a starting game's is never taken for old.
	entries, _ := os.ReadDir(d.path("logs"))
	live, err := d.ids()
	if err != nil {
		return nil, 0
	}
	slices.Sort(live)
	byID := map[string]logSet{}
	for _, entry := range entries {
		id, kind, _ := strings.Cut(strings.TrimSuffix(entry.Name(), rotated), ".")
		// The folder may hold logs that are not ours, so only those named by an id are touched.
		if (kind != "log" && kind != "jsonl") || !world.IsID(id) {
			continue
		}
		info, err := entry.Info()
		if err != nil {
			continue
		}
		size := info.Size()
		if entry.Name() == id+".log" && size > maxTextLog {
			rotateLog(d.logPath(id))
			size = maxTextLog
		}
		set := byID[id]
		set.names, set.size, total = append(set.names, entry.Name()), set.size+size, total+size
		if info.ModTime().After(set.written) {
			set.written = info.ModTime()
		}
		_, set.live = slices.BinarySearch(live, id)
		byID[id] = set
	}
	for _, set := range byID {
		sets = append(sets, set)
	}
	return sets, total
}
