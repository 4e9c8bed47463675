package wrapper

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/worldtree/worldtree/internal/host/proctree"
)

const (
	// maxLine is how much of a line the patterns see.
	maxLine = 16 << 10
	// keptLines is how many of the last lines are kept to explain a failure.
	keptLines = 60
)

// rule is a pattern of the build, and what a line that it matches means.
type rule struct {
	key     string
	pattern *regexp.Regexp
	apply   func(groups)
}

// groups gives what a pattern's named groups matched.
type groups func(name string) string

// output passes on what a game prints, and reads it.
type output struct {
	rules   []rule
	matched func(key, line string)
	// saved has a value once wrap.folder.saved has matched.
	saved   chan struct{}
	streams sync.WaitGroup

	mu   sync.Mutex
	last []string
}

func newOutput(l Launch, g *Game) (_ *output, err error) {
	o := &output{matched: l.Matched, saved: make(chan struct{}, 1)}
	add := func(key, source string, apply func(groups)) {
		if pattern, fault := regexp.Compile(source); fault != nil {
			err = fmt.Errorf("wrap.%s: %w", key, fault)
		} else if source != "" {
			o.rules = append(o.rules, rule{key, pattern, apply})
		}
	}
	w := l.Build.Wrap
	add("ready.log", w.Ready.Log, func(groups) { g.setReady() })
	add("players.joined", w.Players.Joined, func(group groups) { g.players.replace("", group("name")) })
	add("players.left", w.Players.Left, func(group groups) { g.players.replace(group("name"), "") })
	add("players.renamed", w.Players.Renamed, func(group groups) { g.players.replace(group("name"), group("to")) })
	if w.Folder != nil {
		add("folder.saved", w.Folder.Saved, func(groups) { notify(o.saved) })
	}
	return o, err
}

// follow copies and scans one stream. It ignores write errors, since the game blocks if nobody reads its output.
func (o *output) follow(from io.Reader, to io.Writer) {
	o.streams.Go(func() {
		lines := bufio.NewReaderSize(from, maxLine)
		// The rest of a long line may be a player's text, so it is never taken for a line of its own.
		for atStart := true; ; {
			piece, err := lines.ReadSlice('\n')
			o.mu.Lock()
			_, _ = to.Write(piece)
			if atStart && len(piece) > 0 {
				o.take(visible(piece))
			}
			o.mu.Unlock()
			atStart = err == nil
			if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
				return
			}
		}
	})
}

// visible is a line as a person would copy it from a terminal.
func visible(line []byte) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, strings.TrimRight(string(proctree.StripColours(line)), "\r\n"))
}

func (o *output) take(line string) {
	o.last = append(o.last, line)
	if len(o.last) > keptLines {
		o.last = o.last[1:]
	}
	for _, r := range o.rules {
		found := r.pattern.FindStringSubmatch(line)
		if found == nil {
			continue
		}
		if o.matched != nil {
			o.matched(r.key, line)
		}
		r.apply(func(name string) string {
			for i, named := range r.pattern.SubexpNames() { // each side of a | may have its own
				if named == name && found[i] != "" {
					return found[i]
				}
			}
			return ""
		})
	}
}

func (o *output) wait(timeout time.Duration) {
	ended := make(chan struct{})
	go func() {
		o.streams.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(timeout):
	}
}

func (o *output) lastLines() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.last)
}

// errorLine goes after an exit status. It is empty if the game printed nothing.
func (o *output) errorLine() string {
	if line := proctree.ErrorLine([]byte(strings.Join(o.lastLines(), "\n"))); line != "" {
		return ": " + line
	}
	return ""
}

func notify(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
