package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

var tooLarge = fmt.Sprintf("is larger than the limit of %d MiB; split it", world.MaxYAML>>20)

// ReadFile reads a YAML file, and no more of it than the limit allows.
func ReadFile(path string) ([]byte, error) {
	return Read(path, func() (io.ReadCloser, error) { return os.Open(path) })
}

// Read is ReadFile for a file that the caller opens.
func Read(path string, open func() (io.ReadCloser, error)) ([]byte, error) {
	data, err := readAtMost(open, world.MaxYAML+1)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	if err != nil {
		return nil, world.Refuse(wire.Invalid, "%s cannot be read: %v; "+
			"give the path of a YAML file", world.Sanitize(path), err)
	}
	if len(data) > world.MaxYAML {
		return nil, world.Refuse(wire.TooLarge, "%s %s", world.Sanitize(path), tooLarge)
	}
	return data, nil
}

func readAtMost(open func() (io.ReadCloser, error), limit int64) ([]byte, error) {
	file, err := open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}

const notUTF8 = "is not valid UTF-8; save it as UTF-8"

// checkedText returns a file's text, or reports why it is not fit to parse.
func checkedText(r *report, data []byte) (text string, ok bool) {
	if len(data) > world.MaxYAML {
		r.addAt(1, wire.TooLarge, "", tooLarge)
		return "", false
	}
	// A byte-order mark names the encoding. Without one, the bytes are left for checkCharacters to judge as UTF-8.
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		r.addAt(1, wire.Invalid, "", notUTF8)
		return "", false
	}
	text = cleanText(string(decoded))
	return text, checkCharacters(r, text)
}

// document returns a text's one document, or reports why there is none.
func document(r *report, text string) *yaml.Node {
	if n := countEntries(text); n > maxEntries {
		r.addAt(1, wire.TooLarge, "",
			fmt.Sprintf("has about %d keys and list entries, and the limit is %d; split it", n, maxEntries))
		return nil
	}
	var root *yaml.Node
	for parser := yaml.NewDecoder(strings.NewReader(text)); ; {
		var doc yaml.Node
		switch err := parser.Decode(&doc); {
		case errors.Is(err, io.EOF) && root == nil:
			return &yaml.Node{Kind: yaml.MappingNode, Line: 1}
		case errors.Is(err, io.EOF):
			return root
		case err != nil:
			line, cause := explainSyntax(text, err)
			r.addAt(line, wire.Invalid, "", cause)
			return nil
		case len(doc.Content) == 0 || isNull(doc.Content[0]):
		case root != nil:
			r.addAt(doc.Line, wire.Invalid, "", "has a second document; "+
				"remove the --- and join the two, or use two files")
			return nil
		default:
			root = doc.Content[0]
		}
	}
}

var (
	lineEnds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")
	// Editors leave tabs on blank lines and before comments, which YAML refuses.
	strayTabs  = regexp.MustCompile(`(?m)^\t[ \t]*(#|$)`)
	jsonEscape = regexp.MustCompile(`\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\.`)
	jsonSpaces = strings.NewReplacer("\t", " ", "\u2028", `\u2028`, "\u2029", `\u2029`)
)

// cleanText undoes the ways in which editors and tools save a file.
func cleanText(text string) string {
	text = lineEnds.Replace(strings.TrimRight(strings.TrimLeft(text, "\ufeff"), "\x1a"))
	if !json.Valid([]byte(text)) {
		return strayTabs.ReplaceAllString(text, "$1")
	}
	// JSON is YAML, but for its tabs, Unicode line breaks, escaped slashes and surrogate pairs.
	return jsonEscape.ReplaceAllStringFunc(jsonSpaces.Replace(text), func(escape string) string {
		var plain string
		if (len(escape) > 2 || escape == `\/`) && json.Unmarshal([]byte(`"`+escape+`"`), &plain) == nil {
			return plain
		}
		return escape
	})
}

// checkCharacters finds what the YAML parser would misread, or refuse without giving a line.
func checkCharacters(r *report, text string) bool {
	line := 1
	for i, c := range text {
		switch {
		case c == '\n':
			line++
		case c == utf8.RuneError && !strings.HasPrefix(text[i:], "\ufffd"):
			r.addAt(line, wire.Invalid, "", notUTF8)
			return false
		case c == 0:
			r.addAt(line, wire.Invalid, "",
				"holds a NUL character, as UTF-32 and UTF-16 with no byte-order mark do; save it as UTF-8")
			return false
		case isControl(c):
			r.addAt(line, wire.Invalid, "", fmt.Sprintf("holds the control character %U; remove it", c))
			return false
		}
	}
	if at := noBreakSpace.FindStringIndex(text); at != nil {
		r.addAt(lineAt(text, at[0]), wire.Invalid, "",
			"has a no-break space (U+00A0) in its indentation or after a key; use a plain space")
		return false
	}
	return true
}

// noBreakSpace finds, in text copied from a web page, those that YAML would take for part of a key.
var noBreakSpace = regexp.MustCompile(`(?m)^[ -]*(\w+:)?\x{a0}`)

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:max(offset, 0)], "\n") }

var (
	syntaxError   = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
	tabIndent     = regexp.MustCompile(`(?m)^[ -]*\t`)
)

func explainSyntax(text string, err error) (line int, cause string) {
	parts := syntaxError.FindStringSubmatch(err.Error())
	line, _ = strconv.Atoi(parts[1])
	line, cause = max(line, 1), parts[2]
	// The parser's words would quote a password that starts with a star.
	if anchor := unknownAnchor.FindStringSubmatch(cause); anchor != nil {
		return lineAt(text, strings.Index(text, "*"+anchor[1])),
			"refers to an anchor that is not defined above; put text that starts with * in quotes"
	}
	tab := tabIndent.FindStringIndex(text)
	if tab != nil && (strings.Contains(cause, "tab") || lineAt(text, tab[0]) == line) {
		return lineAt(text, tab[0]), "is indented with a tab, which YAML does not allow; indent with spaces"
	}
	if fence := strings.Index("\n"+text, "\n```"); fence >= 0 {
		return lineAt(text, fence), "holds a Markdown code fence; remove the lines that start with ```"
	}
	return line, "is not valid YAML at or below this line: " + cause +
		"; check the indentation and brackets, and quote text that holds : # { [ or ,"
}
