// Package wire declares what travels between worldtree and the programs that use it:
// REST bodies, events and link messages. It imports only the standard library.
package wire

import (
	"fmt"
	"time"
)

// Page is one page of a list. NextCursor is null on the last.
type Page[T any] struct {
	Items      []T     `json:"items" nullable:"false"`
	NextCursor *string `json:"next_cursor"`
}

// Duration is a time.Duration written as text, such as "30s" or "5m".
type Duration time.Duration

// Std converts d.
func (d Duration) Std() time.Duration { return time.Duration(d) }

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.Std().String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil || parsed < 0 {
		return fmt.Errorf("%.40q is not a duration; give a number and a unit, such as 30s, 5m or 2h", text)
	}
	*d = Duration(parsed)
	return nil
}
