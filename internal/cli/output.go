package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/worldtree/worldtree/sdk/go/client"
)

func (a *app) jsonFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.json, "json", false, "print JSON, for scripts")
}

// show prints value as JSON if that was asked for, and otherwise the tables, with a gap between them.
func (a *app) show(value any, tables ...table) error {
	if a.json {
		return a.showJSON(value)
	}
	var parts []string
	for _, t := range tables {
		if len(t) > 0 {
			parts = append(parts, t.String())
		}
	}
	_, err := fmt.Fprint(a.stdout, strings.Join(parts, "\n"))
	return err
}

func (a *app) showJSON(value any) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	// The encoder leaves DEL, the C1 controls and the bidirectional ones as they are.
	var out bytes.Buffer
	for _, r := range string(text) {
		if r > '~' && isControl(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	_, err = fmt.Fprintln(a.stdout, out.String())
	return err
}

// showList prints up to limit items of a list, and says if there are none or more.
func showList[T any](a *app, list iter.Seq2[T, error], limit uint, what string, tabulate func([]T) table) error {
	most := int(min(limit, 1<<30))
	peek := most
	if most > 0 {
		peek++
	}
	items, err := client.Collect(list, peek)
	if err != nil {
		return err
	}
	if len(items) == 0 && !a.json {
		a.note("No %s found.", what)
		return nil
	}
	if most > 0 && len(items) > most {
		items = items[:most]
		defer a.note("There are more %s than these %d; --limit 0 lists them all.", what, most)
	}
	return a.show(items, tabulate(items))
}

func limitFlag(cmd *cobra.Command, limit *uint) {
	cmd.Flags().UintVar(limit, "limit", 100, "list at most this many; 0 for all")
}

// note tells the person at the terminal, and stays out of what a script reads.
func (a *app) note(format string, args ...any) {
	_, _ = fmt.Fprintln(a.stderr, plain(fmt.Sprintf(format, args...)))
}

// table is rows of cells, printed in columns.
type table [][]string

func (t table) String() string {
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range t {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = cmp.Or(plain(cell), "-")
		}
		_, _ = fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	_ = w.Flush() // A Builder takes every write.
	return out.String()
}

// plain spells out the characters with which text could control a terminal or forge a line.
func plain(text string) string {
	var out strings.Builder
	for _, r := range strings.ToValidUTF8(text, string(utf8.RuneError)) {
		if isControl(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func isControl(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

func localTime(t *time.Time) string {
	if t == nil {
		return ""
	}
	return t.Local().Format(time.DateTime)
}

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

// outOf shows a count with its cap, if it has one.
func outOf(count, most int) string {
	if most == 0 {
		return strconv.Itoa(count)
	}
	return fmt.Sprintf("%d/%d", count, most)
}
