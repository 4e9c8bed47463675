// Package gamelog cuts what a game has printed into the pieces that a console shows.
package gamelog

import (
	"bytes"
	"sync"

	"github.com/worldtree/worldtree/internal/host/proctree"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// After returns the whole lines of a log that follow an offset. text is the log from start to its end.
// An offset past that end is from before the log was rotated.
func After(text []byte, start, after int64) wire.Output {
	end := start + int64(len(text))
	rotated := after > end
	if rotated {
		after = 0
	}
	from := max(after, start, end-wire.MaxOutput)
	text = text[from-start:]
	whole := bytes.LastIndexByte(text, '\n') + 1
	lines := text[:whole]
	if from > after {
		_, lines, _ = bytes.Cut(lines, []byte("\n"))
	}
	return wire.Output{
		Text: string(proctree.StripColours(lines)), Next: from + int64(whole), Skipped: rotated || from > after,
	}
}

// Tail is a writer that keeps as much as After may give.
type Tail struct {
	mu    sync.Mutex
	text  []byte
	start int64
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	if old := len(t.text) - wire.MaxOutput; old > wire.MaxOutput {
		t.text, t.start = t.text[:copy(t.text, t.text[old:])], t.start+int64(old)
	}
	return len(p), nil
}

// After is the function of that name, for all that has been written.
func (t *Tail) After(after int64) wire.Output {
	t.mu.Lock()
	defer t.mu.Unlock()
	return After(t.text, t.start, after)
}
