package proctree

import (
	"regexp"
	"slices"
	"strings"
)

const (
	maxErrorLine = 300
	// maxMessageLines is how far above its stack trace an error's first line is looked for.
	maxMessageLines = 10
)

var (
	colours = regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`)
	// trace matches a line that shows a stack trace, or a runtime's closing words.
	trace = regexp.MustCompile(`^(\s+at |goroutine \d+ |Node\.js v\d|note: .*RUST_BACKTRACE|stack (back)?trace)`)
	// filler matches what else comes with one: indented lines, Go's frames, and a shell's account of the end.
	filler = regexp.MustCompile(`^(\s|[}\]]$|\S+\(.*\)$|created by |\[signal |exit status \d+$|` +
		`\(Use .node |.*Aborted( +\(core dumped\).*)?$)`)
	namesError = regexp.MustCompile(`^(panic: |fatal error: |Unhandled exception|Exception in |Caused by: |` +
		`[\w.$]*(Error|Exception)( \[\w+\])?: )`)
)

// StripColours removes a terminal's escape sequences.
func StripColours(text []byte) []byte { return colours.ReplaceAll(text, nil) }

// ErrorLine returns the line that names the error, if a program's output ends in a stack trace,
// and otherwise its last line. It has no colours, and is cut at 300 characters.
func ErrorLine(output []byte) string {
	lines := strings.FieldsFunc(string(StripColours(output)), func(r rune) bool { return r == '\n' || r == '\r' })
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "" })
	if len(lines) == 0 {
		return ""
	}
	line := []rune(strings.TrimSpace(lines[errorIndex(lines)]))
	if len(line) > maxErrorLine {
		line = append(line[:maxErrorLine], '…')
	}
	return string(line)
}

func errorIndex(lines []string) int {
	above := len(lines) - 1
	for above >= 0 && (trace.MatchString(lines[above]) || filler.MatchString(lines[above])) {
		above--
	}
	if above < 0 || !slices.ContainsFunc(lines[above+1:], trace.MatchString) {
		return len(lines) - 1
	}
	for i := above; i >= max(above-maxMessageLines, 0) && !trace.MatchString(lines[i]); i-- {
		if namesError.MatchString(lines[i]) {
			return i
		} else if strings.Contains(lines[i], " panicked at ") { // Rust's message follows its place.
			return min(i+1, above)
		}
	}
	return above
}
