package providers

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
)

// Driver makes providers of a studio's own. Pass it to worldtree.Main.
type Driver struct {
	// Name is what an entry of worldtree.yaml gives as its driver.
	Name string
	// Open is called once for each such entry, by every replica and by `worldtree doctor`. It starts and stops
	// nothing. An error keeps the replica from starting, so Open should not need its platform to be reachable.
	Open func(Entry) (Provider, error)
}

// Entry is what a Driver is given to open one provider.
type Entry struct {
	// Name and Region are the entry's in worldtree.yaml.
	Name, Region string
	// Installation is the id with which to mark containers, so that List returns no other installation's.
	Installation string
	// Options is the entry's options as a JSON object, or nil if it has none.
	Options json.RawMessage
	Log     *slog.Logger
}

// DecodeOptions fills the struct at target by its json tags, and keeps what the entry leaves out.
// A key that the struct lacks is an error.
func (e Entry) DecodeOptions(target any) error {
	if e.Options == nil {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(e.Options))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(target); err != nil {
		return fmt.Errorf("options: %s; correct them in worldtree.yaml", strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}
