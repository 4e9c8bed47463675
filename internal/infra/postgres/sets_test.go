package postgres

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Each operation is written as its kind, its instance and its player: "s1a" saves a in instance 1, "a1a" admits
// them, and "h1" is a heartbeat.
func TestStagesKeepTheOrderOfEachPlayerAndInstance(t *testing.T) {
	for name, c := range map[string]struct{ sent, staged string }{
		"one statement for each kind":             {"s1a s2b a1c a2d", "s1a s2b | a1c a2d"},
		"a save overtakes another's admission":    {"a1a s1b", "s1b | a1a"},
		"but not its own player's":                {"a1a s1a", "a1a | s1a"},
		"a player is in no statement twice":       {"s1a s1a", "s1a | s1a"},
		"a player's order holds across instances": {"a1a s2a", "a1a | s2a"},
		"nothing overtakes a heartbeat":           {"h1 s1a a1b s2c", "s2c | h1 | s1a | a1b"},
		"an admission waits for an earlier leave": {"s1a s1a a1b", "s1a | s1a | a1b"},
		"a heartbeat follows all before it":       {"a1a s1a h1 h2", "a1a | h2 | s1a | h1"},
	} {
		t.Run(name, func(t *testing.T) {
			var ops []*Op
			for text := range strings.FieldsSeq(c.sent) {
				op := &Op{sql: text, instanceID: text[1:2]}
				switch text[0] {
				case 's':
					op.save, op.locks = &saveArgs{}, []int64{int64(text[2])}
				case 'a':
					op.admit, op.locks = &admitArgs{}, []int64{int64(text[2])}
				}
				ops = append(ops, op)
			}
			var staged []string
			for _, stage := range stages(ops) {
				var texts []string
				for _, op := range stage {
					texts = append(texts, op.sql)
				}
				if len(texts) > 0 {
					staged = append(staged, strings.Join(texts, " "))
				}
			}
			require.Equal(t, c.staged, strings.Join(staged, " | "))
		})
	}
}
