package gamelog

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestAReaderGetsEachWholeLineOnce(t *testing.T) {
	var tail Tail
	fmt.Fprint(&tail, "\x1b[32mone\x1b[0m\ntw")
	first := tail.After(0)
	require.Equal(t, "one\n", first.Text)
	require.Equal(t, wire.Output{Next: first.Next}, tail.After(first.Next))
	fmt.Fprint(&tail, "o\n")
	require.Equal(t, wire.Output{Text: "two\n", Next: first.Next + 4}, tail.After(first.Next))
	require.True(t, tail.After(1000).Skipped, "an offset from before a rotation")
}

func TestAReaderWhoFallsBehindIsToldAndMemoryIsBounded(t *testing.T) {
	var tail Tail
	for n := range 100_000 {
		fmt.Fprintln(&tail, "line", n)
	}
	out := tail.After(7)
	require.True(t, out.Skipped)
	require.True(t, strings.HasPrefix(out.Text, "line ") && strings.HasSuffix(out.Text, "line 99999\n"))
	require.LessOrEqual(t, len(out.Text), wire.MaxOutput)
	require.LessOrEqual(t, len(tail.text), 2*wire.MaxOutput)
}
