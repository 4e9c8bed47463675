package config

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAListInPiecesReadsAsItDoesWhole(t *testing.T) {
	lower(t, &pieceBytes, 200)
	padding := strings.Repeat("x", pieceBytes/4)
	sound := []string{
		"- {code: c@, name: A, profile: p}\n",
		"-\n  code: c@\n  name: A\n\n# note\n  profile: p\n",
		"- code: c@\n  name: &n A\n  profile: *n\n  description: |+\n    - not an entry\n\n",
		"- code: c@\n  name: A\n  profile: p\n  data:\n  - [1,\n    2]\n  - " + padding + "\n",
		"- {code: c@, name: A, profile: p, data: " + padding + "}\n",
	}
	awkward := []string{
		"- {code: c@, name: A, profile: p, data: \"" + strings.Repeat(padding, 4) + "\n- not an entry\"}\n",
		"- {code: c@, name: A, profile: p, data: \"one\nbuilds: two\"}\n",
		"- {code: c@, name: A,\nprofile: p}\n",
		"- {<<: *shared, code: c@}\n",
		"- &shared {code: c@, name: B, profile: q}\n",
		"- {code: c@, nmae: A, profile: p}\n",
		"- {code: c@, name: [A, profile: p}\n",
		"-\n", "---\n",
	}
	heads := []string{"", "---\n", "x-a: &shared {name: A, profile: p}\n", "x-a: &shared {name: A, profile: p}\n", "x-a: \"\n"}
	tails := []string{"", "", "builds: [{name: b, command: [b]}]", "builds: [*shared]\n", "proxies: []\n", " odd: 1\n", "\"\n"}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	var inPieces, miscut int
	for round := range 400 {
		text, indent, odd := pick(heads)+"proxies: # all\n\n", pick([]string{"", "  "}), random.IntN(50)
		for i := range 25 {
			entry := pick(sound)
			if i == odd {
				entry = pick(awkward)
			}
			for line := range strings.Lines(strings.ReplaceAll(entry, "@", fmt.Sprint(i))) {
				text += indent + line
			}
		}
		text += pick(tails)

		var got, want Worlds
		cut, whole := newReport("f"), newReport("f")
		decode(cut, []byte(text), &got.Worlds)
		if root := document(whole, text); root != nil {
			walk(whole, root, nil, len(text), &want.Worlds)
			require.Equal(t, want, got, "round %d", round)
		}
		require.Equal(t, whole, cut, "round %d", round)
		if inPieces-miscut > 20 && miscut > 0 {
			continue // Both ways have been seen, and looking costs a third reading.
		}
		if _, list := cutList(text); list != nil && len(list.pieces) > 1 {
			for range list.entries(list.node) {
			}
			inPieces++
			if list.miscut {
				miscut++
			}
		}
	}
	require.Greater(t, inPieces-miscut, 20)
	require.Positive(t, miscut)
}
