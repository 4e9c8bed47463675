package runner

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"sync"
	"time"

	"github.com/worldtree/worldtree/internal/host/proctree"
	"github.com/worldtree/worldtree/providers"
)

const (
	// maxLine is how much of a line is kept. JSON may take six bytes for each.
	maxLine = 8 << 10
	// jsonPerSecond bounds what a game that floods its output costs. The text log has no such rate.
	jsonPerSecond = 1 << 20
	// At maxJSONLog the file is renamed, over the one before it.
	maxJSONLog = 16 << 20
)

// entry is a line of a JSON log. Its keys are those of the manager's own log.
type entry struct {
	Time    time.Time `json:"time"`
	Message string    `json:"msg"`
	Stream  string    `json:"stream"`
	providers.Tags
	Container string `json:"container"`
	Truncated bool   `json:"truncated,omitempty"`
	// Dropped counts the lines before this one that were past jsonPerSecond.
	Dropped int `json:"dropped,omitempty"`
}

// stream cuts what a game prints into lines, and keeps no more of one than could be shown.
type stream struct {
	log  *jsonLog
	name string
	line []byte
}

func (s *stream) take(chunk []byte, now time.Time, last bool) {
	l := s.log
	l.mu.Lock()
	defer l.mu.Unlock()
	l.identify()
	for whole := true; whole; {
		var part []byte
		part, chunk, whole = bytes.Cut(chunk, []byte("\n"))
		s.line = append(s.line, part[:min(len(part), maxLine+tokenMargin-len(s.line))]...)
		if whole || last {
			l.add(s.name, bytes.TrimSuffix(s.line, []byte("\r")), now)
			s.line = s.line[:0]
		}
	}
	l.flush()
}

// jsonLog is a container's output as JSON lines. What cannot be written is lost.
type jsonLog struct {
	path string
	read func() (record, error)

	mu      sync.Mutex
	rec     record
	pending []byte
	file    *os.File

	second         time.Time
	spent, dropped int
}

// identify reads the record until it has its ids, which a spare's gets when it is claimed.
func (l *jsonLog) identify() {
	if l.rec.ID == "" || l.rec.Spare != nil {
		if rec, err := l.read(); err == nil {
			l.rec = rec
		}
	}
}

func (l *jsonLog) add(name string, line []byte, now time.Time) {
	if now.Sub(l.second) >= time.Second {
		l.second, l.spent = now, 0
	}
	switch {
	case len(line) == 0:
	case l.spent >= jsonPerSecond:
		l.dropped++
	default:
		line = mask(line, l.rec.Token)
		shown := proctree.StripColours(line[:min(len(line), maxLine)])
		l.put(entry{Time: now, Stream: name, Message: string(shown), Truncated: len(line) > maxLine})
	}
}

func (l *jsonLog) put(e entry) {
	e.Time, e.Tags, e.Container, e.Dropped = e.Time.UTC(), l.rec.Tags, cmp.Or(l.rec.ClaimedAs, l.rec.ID), l.dropped
	text, _ := json.Marshal(e) // plain values cannot fail, and bytes that are not UTF-8 become U+FFFD
	l.pending = append(append(l.pending, text...), '\n')
	l.spent, l.dropped = l.spent+len(text), 0
}

func (l *jsonLog) flush() {
	pending := l.pending
	l.pending = l.pending[:0]
	if len(pending) == 0 {
		return
	}
	if l.size() >= maxJSONLog {
		_ = l.file.Close()
		_ = retryWhileInUse(func() error { return os.Rename(l.path, l.path+rotated) })
		l.file = nil
	}
	if l.file == nil {
		var err error
		if l.file, err = os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600); err != nil {
			return
		}
	}
	if n, err := l.file.Write(pending); err != nil {
		_ = os.Truncate(l.path, l.size()-int64(n)) // a full disk leaves no half line for the next to run into
	}
}

// size asks the file, since a runner may have emptied it.
func (l *jsonLog) size() int64 {
	info, err := l.file.Stat()
	if err != nil {
		return 0
	}
	return info.Size()
}

func (l *jsonLog) close() {
	if l.dropped > 0 {
		l.put(entry{
			Time: time.Now(), Stream: "stderr",
			Message: "worldtree: the last lines came too fast, and are only in the text log",
		})
	}
	l.flush()
	_ = l.file.Close()
}
