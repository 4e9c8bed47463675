package main

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestReport(t *testing.T) {
	const skip = `{"Action":"output","Package":"p","Test":"TestA","Output":"    a_test.go:1: needs Redis\n"}
{"Action":"output","Package":"p","Test":"TestA","Output":"--- SKIP: TestA\n"}
{"Action":"skip","Package":"p","Test":"TestA"}
{"Action":"pass","Package":"p","Test":"TestB"}
{"Action":"pass","Package":"p"}
{"Action":"skip","Package":"untested"}`
	for name, c := range map[string]struct {
		events, says, last string
		err                error
		noSkips, passes    bool
	}{
		"a skip":         {events: skip, passes: true, says: "p TestA: a_test.go:1: needs Redis", last: "1 passed, 0 failed, 1 skipped"},
		"a refused skip": {events: skip, noSkips: true, says: "may skip nothing", last: "1 passed, 0 failed, 1 skipped"},
		"a failure": {events: `{"Action":"output","Package":"p","Test":"TestA","Output":"got 2\n"}
{"Action":"fail","Package":"p","Test":"TestA"}
{"Action":"fail","Package":"p"}`, says: "Failed:\n  p TestA\n      got 2", last: "0 passed, 1 failed, 0 skipped"},
		"a timeout": {events: `{"Action":"output","Package":"p","Test":"TestA","Output":"panic: test timed out\n"}
{"Action":"fail","Package":"p"}`, says: "timed out", last: "0 passed, 1 failed, 0 skipped"},
		"a build error": {events: `{"Action":"build-output","ImportPath":"p","Output":"undefined: x\n"}
{"Action":"fail","Package":"p"}`, says: "undefined: x", last: "0 passed, 1 failed, 0 skipped"},
		"no run": {err: errors.New("no go"), says: "no go", last: "0 passed, 1 failed, 0 skipped"},
	} {
		t.Run(name, func(t *testing.T) {
			var out strings.Builder
			r := newReport(&out)
			require.NoError(t, r.read(strings.NewReader(c.events)))
			require.Equal(t, c.passes, r.finish(c.err, c.noSkips))
			require.Contains(t, out.String(), c.says)
			require.True(t, strings.HasSuffix(out.String(), "\n"+c.last+"\n"), out.String())
		})
	}
}
