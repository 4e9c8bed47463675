// Package godot_test runs the addon and its example in a headless Godot.
package godot_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/child"
	"github.com/worldtree/worldtree/internal/testkit/stores"
)

func TestMain(m *testing.M) { stores.Main(m) }

// TestGodot is one test so that the project is imported once.
func TestGodot(t *testing.T) {
	p := importProject(t)
	for name, test := range map[string]func(*testing.T, project){
		"the example":                             testExample,
		"a player's own world and party":          testOwnWorld,
		"a visit's saves and leave keep order":    testOrder,
		"a save whose answer was lost":            testLostAnswers,
		"values and large saves":                  testValues,
		"the worlds that are shown":               testShownWorlds,
		"notices":                                 testNotices,
		"silence, and a refused anonymous dial":   testSilence,
		"a proxy's refusals, and a long drain":    testProxyRefusals,
		"pages, retries and refusals":             testPages,
		"a join outlasts outages until cancelled": testQueue,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, p)
		})
	}
}

// project is a copy of this folder, since Godot writes into the one that it runs.
type project struct{ dir, home string }

func importProject(t *testing.T) project {
	version, _ := exec.Command("godot", "--headless", "--version").Output()
	if !strings.HasPrefix(string(version), "4.") {
		t.Skip("needs Godot 4 on PATH as godot; on Debian, sdk/godot/unpack-godot.sh gets one")
	}
	p := project{dir: t.TempDir(), home: t.TempDir()}
	for _, folder := range []string{"addons", "example", "testdata"} {
		require.NoError(t, os.CopyFS(filepath.Join(p.dir, folder), os.DirFS(folder)))
	}
	settings, err := os.ReadFile("project.godot")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(p.dir, "project.godot"), settings, 0o600))
	p.start(t, nil, "--import").finish()
	return p
}

// run is one Godot. Its test fails if it prints an error.
type run struct {
	*child.Child
	t   *testing.T
	log string
	// expected are the engine's errors that the test provokes.
	expected []string
}

func (p project) start(t *testing.T, env []string, args ...string) *run {
	t.Helper()
	r := &run{t: t, log: filepath.Join(t.TempDir(), "godot.log")}
	var err error
	// Nothing shows text, and shaping it is most of what an import costs.
	args = append([]string{"--headless", "--no-header", "--text-driver", "Dummy", "--path", p.dir}, args...)
	r.Child, err = child.Start(r.log, append(env, "HOME="+p.home), "godot", args...)
	require.NoError(t, err)
	t.Cleanup(func() {
		r.Kill()
		assertNoErrors(t, r.output(), r.expected...)
		if t.Failed() {
			t.Logf("godot %q printed:\n%.6000s", args, r.output())
		}
	})
	return r
}

// probe runs a scenario of testdata/probe.gd.
func (p project) probe(t *testing.T, url, scenario string) *run {
	t.Helper()
	env := []string{"WORLDTREE_URL=" + url, "JWT_TOKEN=token"}
	return p.start(t, env, "--script", "res://testdata/probe.gd", "--", scenario)
}

func assertNoErrors(t *testing.T, output string, expected ...string) {
	t.Helper()
	for line := range strings.Lines(output) {
		provoked := slices.ContainsFunc(expected, func(text string) bool { return strings.Contains(line, text) })
		failure := strings.Contains(line, "ERROR") || strings.Contains(line, "leaked")
		assert.False(t, failure && !provoked, "Godot printed %s", line)
	}
}

func (r *run) output() string {
	text, _ := os.ReadFile(r.log)
	return string(text)
}

// await waits for a line that matches a pattern, and returns the pattern's last group.
func (r *run) await(pattern string) string {
	r.t.Helper()
	line := regexp.MustCompile("(?m)^" + pattern + "$")
	for deadline := time.Now().Add(child.Timeout); ; time.Sleep(10 * time.Millisecond) {
		ended := r.Ended()
		if match := line.FindStringSubmatch(r.output()); match != nil {
			return match[len(match)-1]
		}
		require.False(r.t, ended || time.Now().After(deadline), "Godot did not print %q", pattern)
	}
}

// finish waits for Godot to quit, and returns what it printed, without warnings and their traces.
func (r *run) finish() (lines []string) {
	r.t.Helper()
	select {
	case <-r.Exited():
	case <-time.After(2 * child.Timeout):
		r.t.Fatal("Godot did not quit")
	}
	for line := range strings.SplitSeq(r.output(), "\n") {
		if line != "" && line[0] != ' ' && !strings.HasPrefix(line, "WARNING") && !strings.HasPrefix(line, "ERROR") {
			lines = append(lines, line)
		}
	}
	return lines
}
