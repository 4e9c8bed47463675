package runner

import (
	"io"
	"os"
	"sync"
	"time"

	"github.com/worldtree/worldtree/internal/host/secrets"
)

// errorsLag puts stderr after the stdout of the same instant, so that a crash's error message stays last.
const errorsLag = 5 * time.Millisecond

// output carries what a game prints to its logs. The game gets pipes, which it cannot truncate by
// opening /dev/stderr. They are always read, whatever becomes of the files, or the game would block.
type output struct {
	stdout, stderr *os.File
	text           *textLog
	json           *jsonLog
	secrets        map[string]string
	copies         sync.WaitGroup
}

func openOutput(d *dir, rec record, hidden map[string]string) (o *output, err error) {
	o = &output{text: &textLog{file: os.Stdout, path: d.logPath(rec.ID)}, secrets: hidden}
	if !rec.Game.JSONLogs { // One pipe keeps the exact order.
		o.stdout, err = o.pipe(nil, 0)
		o.stderr = o.stdout
		return o, err
	}
	o.json = &jsonLog{path: d.jsonLogPath(rec.ID), read: func() (record, error) { return d.read(rec.ID) }}
	if o.stdout, err = o.pipe(&stream{log: o.json, name: "stdout"}, 0); err == nil {
		o.stderr, err = o.pipe(&stream{log: o.json, name: "stderr"}, errorsLag)
	}
	return o, err
}

// pipe returns the end to write to. Without lines, what comes goes to the text log alone.
func (o *output) pipe(lines *stream, lag time.Duration) (*os.File, error) {
	from, to, err := os.Pipe()
	if err == nil {
		o.copies.Go(func() { o.copy(secrets.Mask(from, o.secrets), lines, lag) })
	}
	return to, err
}

func (o *output) copy(from io.Reader, lines *stream, lag time.Duration) {
	chunk := make([]byte, 64<<10)
	for {
		n, err := from.Read(chunk)
		now := time.Now()
		if n < len(chunk) { // a flood is not held up
			time.Sleep(lag)
		}
		o.text.write(chunk[:n])
		if lines != nil {
			lines.take(chunk[:n], now, err != nil)
		}
		if err != nil {
			return
		}
	}
}

// close waits for the last lines, but not for ever: a pipe may have been handed to a process outside the container.
func (o *output) close() {
	_, _ = o.stdout.Close(), o.stderr.Close()
	done := make(chan struct{})
	go func() {
		o.copies.Wait()
		if o.json != nil {
			o.json.close()
		}
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(shutdownGrace):
	}
}

// textLog is a container's output as it came. What cannot be written is lost.
type textLog struct {
	path string
	mu   sync.Mutex
	// file is open for appending.
	file *os.File
}

func (l *textLog) write(text []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if info, err := l.file.Stat(); err == nil && info.Size()+int64(len(text)) > maxTextLog {
		rotateLog(l.path)
	}
	_, _ = l.file.Write(text)
}
