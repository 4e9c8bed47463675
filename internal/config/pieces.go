package config

import (
	"iter"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// pieceBytes is about how much of a long list is parsed at a time.
var pieceBytes = 32 << 10

// longList is a file's list of proxies, cut between its entries. The parser's tree takes some 35 times the size
// of its text, so each piece is parsed only when it is needed, and then dropped.
//
// The cuts are guessed from indentation. A wrong one falls within quotes or brackets, or parts an alias from its
// anchor, and leaves a piece that does not parse. The file is then read whole.
type longList struct {
	// node is the empty list that stands for the pieces in the rest of the file.
	node   *yaml.Node
	pieces []string
	// linesAbove counts the lines before the first piece.
	linesAbove int
	// miscut says that a piece did not parse.
	miscut bool
}

// listStart matches the key, and all up to the dash of its first entry.
var listStart = regexp.MustCompile(`(?m)^proxies:(?: +#.*| *)\n((?: *(?:#.*)?\n)*)( *)-[ \n]`)

// cutList returns the tree of a file without its proxies, and those in pieces.
// It returns nil for a file to be read whole.
func cutList(text string) (*yaml.Node, *longList) {
	// These line breaks would upset the count of lines, and a directive holds only for its own document.
	if len(text) <= pieceBytes || strings.ContainsAny(text, "\u2028\u2029") || strings.Contains(text, "%TAG") {
		return nil, nil
	}
	at := listStart.FindStringSubmatchIndex(text)
	if at == nil {
		return nil, nil
	}
	key, first, indent := at[0], at[4], at[5]-at[4]
	list := &longList{linesAbove: lineAt(text, first) - 1}
	start, end := first, first
	for line := range strings.Lines(text[first:]) {
		rest := strings.TrimLeft(line, " ")
		if depth := len(line) - len(rest); depth == indent && (strings.HasPrefix(rest, "- ") || rest == "-\n") {
			if end-start >= pieceBytes {
				list.pieces, start = append(list.pieces, text[start:end]), end
			}
		} else if depth <= indent && rest != "\n" && !strings.HasPrefix(rest, "#") {
			break
		}
		end += len(line)
	}
	list.pieces = append(list.pieces, text[start:end])
	if strings.Contains(text[first:end], "&") && strings.Contains(text[end:], "*") {
		return nil, nil // an alias below may mean an anchor in the list, and would find an earlier one of that name
	}

	blankLines := strings.Repeat("\n", strings.Count(text[key:end], "\n")) // so that line numbers below stay right
	root := document(newReport(""), text[:key]+"proxies: []"+blankLines+text[end:])
	if root == nil || root.Kind != yaml.MappingNode || root.Style&yaml.FlowStyle != 0 {
		return nil, nil
	}
	keyLine := lineAt(text, key)
	for _, n := range root.Content {
		if n.Line == keyLine && n.Kind == yaml.SequenceNode {
			list.node = n
			return root, list
		}
	}
	return nil, nil
}

// entries yields a list's entries, from the pieces if it stands for them. l may be nil.
func (l *longList) entries(n *yaml.Node) iter.Seq[*yaml.Node] {
	if l == nil || n != l.node {
		return slices.Values(n.Content)
	}
	return func(yield func(*yaml.Node) bool) {
		above := l.linesAbove
		for _, piece := range l.pieces {
			part := document(newReport(""), piece)
			if part == nil || part.Kind != yaml.SequenceNode {
				l.miscut = true
				return
			}
			moveDown(part, above)
			above += strings.Count(piece, "\n")
			for _, entry := range part.Content {
				if !yield(entry) {
					return
				}
			}
		}
	}
}

func moveDown(n *yaml.Node, lines int) {
	n.Line += lines
	for _, below := range n.Content {
		moveDown(below, lines)
	}
}

// reset forgets a reading that was given up. The lines are cleared in place, since Worlds shares them.
func (r *report) reset() {
	clear(r.lines)
	*r = *r.positions.report()
}
