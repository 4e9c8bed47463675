package e2e_test

import (
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// fuzzWorld is one installation for all of a target's inputs, since starting one costs as much as hundreds of them.
type fuzzWorld struct {
	*worldtest.World
	current *currentTest
	logged  int
}

// currentTest stands for the input's test while there is one: a target may not call the methods of its testing.F.
type currentTest struct{ testing.TB }

func newFuzzWorld(f *testing.F, file string, options ...worldtest.Option) *fuzzWorld {
	current := &currentTest{f}
	return &fuzzWorld{World: worldtest.New(current, file, options...), current: current}
}

// begin lends the world to one input, which fails if the manager logs an error meanwhile.
func (w *fuzzWorld) begin(t *testing.T) {
	outer := w.current.TB
	w.current.TB = t
	t.Cleanup(func() {
		w.current.TB = outer
		fresh := w.Log()[w.logged:]
		w.logged += len(fresh)
		if strings.Contains(fresh, " level=ERROR ") {
			t.Errorf("the manager logged an error:\n%s", fresh)
		}
	})
}

// accepted reports whether a call succeeded. If not, it must have been refused in words, with one of the codes.
func accepted(t *testing.T, r worldtest.Response, codes ...wire.Code) bool {
	t.Helper()
	require.True(t, utf8.Valid(r.Body), "%q", r.Body)
	if r.Status < http.StatusMultipleChoices {
		return true
	}
	require.Contains(t, codes, r.Problem().Code, "%d %s", r.Status, r.Body)
	require.NotEmpty(t, r.Problem().Detail)
	return false
}
