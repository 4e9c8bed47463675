package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

const causeLines = 6

// event is a line of `go test -json`.
type event struct {
	Action, Package, Test, Output string
	Elapsed                       float64
}

// report prints a line for each package, the output of what failed, and a summary.
type report struct {
	out      io.Writer
	packages map[string]*progress
	notes    []string // what was left out, besides tests

	passed          int
	failed, skipped []string
}

// progress is a package that is still running.
type progress struct {
	output         map[string]string // by unfinished test; "" is the package's own
	passed, failed int
}

func newReport(out io.Writer) *report {
	return &report{out: out, packages: map[string]*progress{}}
}

func (r *report) read(events io.Reader) error {
	lines := bufio.NewReader(events)
	for {
		line, err := lines.ReadBytes('\n')
		var e event
		if json.Unmarshal(line, &e) == nil {
			r.add(e)
		} else {
			fmt.Fprintf(r.out, "%s", line)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (r *report) add(e event) {
	if e.Package == "" { // the compiler's
		fmt.Fprint(r.out, e.Output)
		return
	}
	p := r.packages[e.Package]
	if p == nil {
		p = &progress{output: map[string]string{}}
		r.packages[e.Package] = p
	}
	switch e.Action {
	case "output":
		if !strings.HasPrefix(e.Output, "=== ") {
			p.output[e.Test] += e.Output
		}
	case "pass", "fail", "skip":
		if e.Test == "" {
			r.endPackage(p, e)
		} else {
			r.endTest(p, e)
		}
	}
}

func (r *report) endTest(p *progress, e event) {
	name, output := short(e.Package)+" "+e.Test, p.output[e.Test]
	delete(p.output, e.Test)
	switch e.Action {
	case "pass":
		p.passed++
		r.passed++
	case "fail":
		p.failed++
		r.failed = append(r.failed, name+cause(output))
		fmt.Fprint(r.out, output)
	case "skip":
		reason, _, _ := strings.Cut(output, "--- SKIP")
		r.skipped = append(r.skipped, name+": "+strings.TrimSpace(reason))
	}
}

// cause is a failure's first error. The summary repeats it, since the logs that follow it may push it out of sight.
func cause(output string) string {
	output = output[max(strings.Index(output, "Error Trace:"), 0):]
	lines := strings.Split(strings.TrimSpace(output), "\n")
	var text strings.Builder
	for _, line := range lines[:min(len(lines), causeLines)] {
		fmt.Fprintf(&text, "\n      %.200s", strings.TrimSpace(line))
	}
	return text.String()
}

func (r *report) endPackage(p *progress, e event) {
	delete(r.packages, e.Package)
	switch e.Action {
	case "pass":
		fmt.Fprintf(r.out, "ok    %-36s %4d tests %6.1fs\n", short(e.Package), p.passed, e.Elapsed)
	case "fail":
		// A panic, a timeout or a build error fails a package without failing a test.
		for _, test := range slices.Backward(slices.Sorted(maps.Keys(p.output))) {
			fmt.Fprint(r.out, p.output[test])
		}
		if p.failed == 0 {
			r.failed = append(r.failed, short(e.Package))
		}
	}
}

// finish prints the summary, and reports whether the run as a whole has passed.
func (r *report) finish(err error, noSkips bool) bool {
	if err != nil && len(r.failed) == 0 {
		r.failed = append(r.failed, err.Error())
	}
	leftOut := slices.Concat(r.notes, r.skipped)
	r.list("Skipped:", leftOut)
	r.list("Failed:", r.failed)
	refused := noSkips && len(leftOut) > 0
	if refused {
		fmt.Fprintln(r.out, "\nThis run may skip nothing.")
	}
	fmt.Fprintf(r.out, "\n%d passed, %d failed, %d skipped\n", r.passed, len(r.failed), len(r.skipped))
	return len(r.failed) == 0 && !refused
}

func (r *report) list(title string, items []string) {
	if len(items) > 0 {
		fmt.Fprintf(r.out, "\n%s\n  %s\n", title, strings.Join(items, "\n  "))
	}
}

func short(pkg string) string { return strings.TrimPrefix(pkg, "github.com/worldtree/worldtree/") }
