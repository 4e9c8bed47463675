// Package deploy_test checks the chart, the nginx for wss:// and the Compose files with the programs that read them.
package deploy_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/worldtree/worldtree/internal/testkit/stores"
)

func TestMain(m *testing.M) { stores.Main(m) }

// program returns the first of the names that is installed, or skips the test.
func program(t *testing.T, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skipf("%s is not on PATH", names[0])
	return ""
}

// noGC is for helm and Compose, which end before their garbage matters.
const noGC = "GOGC=off"

// output returns what a command printed, or an error with its standard error.
func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", errors.Join(err, errors.New(string(out)+stderr.String()))
	}
	return string(out), nil
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

// tree is parsed YAML.
type tree struct{ value any }

func parse(t *testing.T, text string) (parsed tree) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal([]byte(text), &parsed.value))
	return parsed
}

// at follows keys that are separated by spaces. A list stands for its first item, and what is missing is nil.
func (n tree) at(path string) tree {
	for key := range strings.FieldsSeq(path) {
		if items := n.items(); len(items) > 0 {
			n = items[0]
		}
		n = tree{n.mapping()[key]}
	}
	return n
}

func (n tree) items() (items []tree) {
	list, _ := n.value.([]any)
	for _, item := range list {
		items = append(items, tree{item})
	}
	return items
}

func (n tree) mapping() map[string]any {
	mapping, _ := n.value.(map[string]any)
	return mapping
}

func (n tree) text() string {
	text, _ := n.value.(string)
	return text
}

// is compares with YAML.
func (n tree) is(t *testing.T, want string) {
	t.Helper()
	require.Equal(t, parse(t, want).value, n.value)
}
