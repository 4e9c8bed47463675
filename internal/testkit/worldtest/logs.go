package worldtest

import (
	"strings"
	"sync"
	"testing"
)

// logs keeps the managers' log, a line to a write.
type logs struct {
	mu    sync.Mutex
	lines []string
}

func (l *logs) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = append(l.lines, string(line))
	return len(line), nil
}

func (l *logs) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Join(l.lines, "")
}

// judge fails the test for each error, and shows a failed test the end of the log.
func (l *logs) judge(t testing.TB) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, line := range l.lines {
		if strings.Contains(line, " level=ERROR ") {
			t.Errorf("the manager logged an error: %s", line)
		}
	}
	if t.Failed() {
		t.Logf("the manager's log ends:\n%s", strings.Join(l.lines[max(len(l.lines)-25, 0):], ""))
	}
}
