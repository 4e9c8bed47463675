package config

import (
	"fmt"
	"strings"
)

// suggest names the choice nearest to a wrong word, or lists the choices if none is near.
func (r *report) suggest(word string, choices []string) string {
	const listed = 20
	if r.truncated { // Nobody will read it, and a huge file would make the search quadratic.
		return ""
	}
	if near := nearest(word, choices); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	switch {
	case len(choices) == 0:
		return "none is defined yet, so add it"
	case len(choices) > listed:
		return "choose from " + strings.Join(choices[:listed], ", ") + ", …"
	}
	return "choose from " + strings.Join(choices, ", ")
}

// nearest returns the choice that word is most likely a slip for, or "".
func nearest(word string, choices []string) string {
	if len(word) > 100 {
		return ""
	}
	word = strings.ToLower(word)
	best, least := "", max(len(word)/3, 1)+1
	for _, choice := range choices {
		if d := distance(word, strings.ToLower(choice[:min(len(choice), 200)])); d < least {
			best, least = choice, d
		}
	}
	for _, choice := range choices {
		if best == "" && len(word) >= 3 && (strings.HasPrefix(choice, word) || strings.HasPrefix(word, choice)) {
			best = choice
		}
	}
	return best
}

// distance counts the insertions, deletions, changes and swaps of neighbours that turn a into b.
func distance(a, b string) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range old {
		old[j] = j
	}
	for i := 1; i <= len(a); i++ {
		row[0] = i
		for j := 1; j <= len(b); j++ {
			change := old[j-1]
			if a[i-1] != b[j-1] {
				change++
			}
			row[j] = min(old[j]+1, row[j-1]+1, change)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
		older, old, row = old, row, older
	}
	return old[len(b)]
}
