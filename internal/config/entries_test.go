package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/world"
)

// lower changes a limit until the test ends.
func lower(t *testing.T, limit *int, to int) {
	usual := *limit
	t.Cleanup(func() { *limit = usual })
	*limit = to
}

// entriesInFullFile counts the entries of a file at the size limit that repeats some text, from a part of it.
func entriesInFullFile(start, repeated string) int {
	const parts = 64
	return parts * countEntries(start+strings.Repeat(repeated, world.MaxYAML/parts/len(repeated)))
}

func TestTooManyEntriesAreRefusedBeforeTheyAreParsed(t *testing.T) {
	for _, form := range [][2]string{{"[", "0,"}, {"\n", "-\n"}, {"\n", "- - -\n"}, {"\n", " a:\n"}, {"\n", " ?\n"}, {"\n", "-\u2028"}} {
		require.Greater(t, entriesInFullFile("proxies: "+form[0], form[1]), maxEntries, "%q", form)
	}
	_, err := ParseWorlds("worlds.yaml", []byte("proxies: ["+strings.Repeat("0,", maxEntries)))
	require.ErrorContains(t, err, "the limit is 700000", "the parser would have found the bracket open")
}

func TestTheShortestProxiesReachTheLimitInBytesFirst(t *testing.T) {
	for _, form := range []string{"- {code: %s,name: a,profile: p}\n", "{code: %s,name: a,profile: p},", "- code: %s\n  name: a\n  profile: p\n"} {
		entry := fmt.Sprintf(form, "abc")
		require.Less(t, entriesInFullFile("", entry), maxEntries, form)
		require.Less(t, world.MaxYAML/len(entry), maxListLength, form)
	}
}

func TestProxiesWithMuchDataAreReadInPieces(t *testing.T) {
	require.Equal(t, 200_000, maxListLength)
	lower(t, &maxEntries, maxEntries/100)
	lower(t, &maxListLength, maxListLength/100)
	lower(t, &pieceBytes, pieceBytes/100)
	text, tiles := "proxies:\n", strings.Repeat("0,", 300)
	for n := range 24 {
		text += fmt.Sprintf("- {code: c%d, name: a, profile: p, data: [%s]}\n", n, tiles)
	}
	require.Greater(t, countEntries(text), maxEntries)
	worlds, err := ParseWorlds("worlds.yaml", []byte(text))
	require.NoError(t, err)
	require.Len(t, worlds.Proxies, 24)

	_, err = ParseWorlds("worlds.yaml", []byte("proxies:\n"+strings.Repeat("- {}\n", maxListLength+1)))
	require.ErrorContains(t, err, "has a list of more than 2000 entries")
}
