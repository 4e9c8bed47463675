package config

import "strings"

// These are variables so that tests can lower them.
var (
	// maxEntries bounds the parser's memory, since it holds up to 400 bytes for each entry of a list or mapping,
	// however short. The shortest proxies that fill 4 MiB have about 650,000.
	maxEntries = 700_000
	// maxListLength bounds what a list is decoded into. A file cannot hold so many valid proxies.
	maxListLength = 200_000
)

// countEntries is at least the number of entries in a text's lists and mappings. It comes before the parser,
// so it also counts the punctuation in strings and comments.
func countEntries(text string) (n int) {
	endsLine := func(c rune) bool { return c == '\n' || c == '\u2028' || c == '\u2029' }
	for line := range strings.FieldsFuncSeq(text, endsLine) {
		n += strings.Count(line, ",") + strings.Count(line, "[") + strings.Count(line, "{")
		// Outside brackets, a line may open several entries with - or ?, and then one with a key.
		for word := range strings.FieldsSeq(line) {
			if word != "-" && word != "?" && word != ":" {
				break
			}
			n++
		}
		if strings.Contains(line, ":") {
			n++
		}
	}
	return n
}
