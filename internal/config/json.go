package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// jsonWriter turns YAML into JSON directly, since Go's maps lose key order and its floats lose digits.
type jsonWriter struct {
	*decoder
	path string
	out  bytes.Buffer
}

func (d *decoder) toJSON(n *yaml.Node, path string) json.RawMessage {
	w := &jsonWriter{decoder: d, path: path}
	w.write(n)
	if w.full() {
		d.addAt(d.line(path), wire.TooLarge, path,
			fmt.Sprintf("is over the limit of %d KiB as JSON; keep large data in a save", world.MaxProxyData>>10))
	}
	return w.out.Bytes()
}

func (w *jsonWriter) full() bool { return w.out.Len() > world.MaxProxyData }

func (w *jsonWriter) write(n *yaml.Node) {
	switch n.Kind {
	case yaml.MappingNode:
		pairs := w.pairs(n, w.path, exactKey)
		w.each('{', '}', len(pairs), func(i int) {
			w.quote(pairs[i].key)
			w.out.WriteByte(':')
			w.enter(pairs[i].value, w.path, w.write)
		})
	case yaml.SequenceNode:
		w.each('[', ']', len(n.Content), func(i int) { w.enter(n.Content[i], w.path, w.write) })
	default:
		w.writeScalar(n)
	}
}

func (w *jsonWriter) each(opening, closing byte, count int, write func(int)) {
	w.out.WriteByte(opening)
	for i := 0; i < count && !w.full() && !w.gaveUp; i++ {
		if i > 0 {
			w.out.WriteByte(',')
		}
		write(i)
	}
	w.out.WriteByte(closing)
}

var (
	jsonNumber   = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)
	paddedNumber = regexp.MustCompile(`^[-+]?0\d+$`)
)

func (w *jsonWriter) writeScalar(n *yaml.Node) {
	switch tag := n.ShortTag(); {
	case tag == "!!null":
		w.out.WriteString("null")
	case tag == "!!bool":
		w.out.WriteString(strconv.FormatBool(strings.EqualFold(n.Value, "true")))
	case n.Style == 0 && jsonNumber.MatchString(n.Value):
		w.out.WriteString(n.Value)
	case tag == "!!int" || tag == "!!float":
		w.writeNumber(n)
	default:
		w.quote(n.Value)
	}
}

// writeNumber respells the numbers that YAML has and JSON lacks, such as 0xff, 1_000 and .5.
func (w *jsonWriter) writeNumber(n *yaml.Node) {
	text := strings.ReplaceAll(n.Value, "_", "")
	if paddedNumber.MatchString(text) {
		w.addAt(n.Line, wire.Invalid, w.path,
			"has a number with a leading zero, which could be octal, decimal or text; remove the zero or add quotes")
	} else if whole, ok := new(big.Int).SetString(text[:min(len(text), world.MaxProxyData+1)], 0); ok {
		w.out.WriteString(whole.String())
	} else if f, err := strconv.ParseFloat(text, 64); err == nil && jsonNumber.MatchString(fmt.Sprint(f)) {
		fmt.Fprint(&w.out, f)
	} else {
		w.addAt(n.Line, wire.Invalid, w.path, "has a number that JSON cannot hold; put it in quotes")
	}
}

func (w *jsonWriter) quote(text string) {
	encoder := json.NewEncoder(&w.out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // A string always encodes.
	w.out.Truncate(w.out.Len() - len("\n"))
}
