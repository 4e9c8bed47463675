package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/world"
)

func TestTooManyEntriesAreRefusedBeforeTheyAreParsed(t *testing.T) {
	for _, form := range [][2]string{{"[", "0,"}, {"\n", "-\n"}, {"\n", "- - -\n"}, {"\n", " a:\n"}, {"\n", " ?\n"}, {"\n", "-\u2028"}} {
		text := "proxies: " + form[0] + strings.Repeat(form[1], (world.MaxYAML-20)/len(form[1]))
		require.Greater(t, countEntries(text), maxEntries, "%q", form)
	}
	_, err := ParseWorlds("worlds.yaml", []byte("proxies: ["+strings.Repeat("0,", maxEntries)))
	require.ErrorContains(t, err, "the limit is 700000", "the parser would have found the bracket open")
}

func TestTheShortestProxiesReachTheLimitInBytesFirst(t *testing.T) {
	for _, form := range []string{"- {code: %s,name: a,profile: p}\n", "{code: %s,name: a,profile: p},", "- code: %s\n  name: a\n  profile: p\n"} {
		entry := fmt.Sprintf(form, "abc")
		require.Less(t, countEntries(strings.Repeat(entry, world.MaxYAML/len(entry))), maxEntries, form)
	}
}

func TestProxiesWithMuchDataAreReadInPieces(t *testing.T) {
	text, tiles := "proxies:\n", strings.Repeat("0,", 30_000)
	for n := range 24 {
		text += fmt.Sprintf("- {code: c%d, name: a, profile: p, data: [%s]}\n", n, tiles)
	}
	require.Greater(t, countEntries(text), maxEntries)
	worlds, err := ParseWorlds("worlds.yaml", []byte(text))
	require.NoError(t, err)
	require.Len(t, worlds.Proxies, 24)

	_, err = ParseWorlds("worlds.yaml", []byte("proxies:\n"+strings.Repeat("- {}\n", maxListLength+1)))
	require.ErrorContains(t, err, "has a list of more than 200000 entries")
}
