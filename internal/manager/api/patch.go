package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// proxyPatch is a patch in which no null is ignored: it clears its key, or is refused.
type proxyPatch wire.ProxyPatch

// UnmarshalJSON implements json.Unmarshaler.
func (p *proxyPatch) UnmarshalJSON(text []byte) error {
	var given map[string]json.RawMessage
	if err := errors.Join(json.Unmarshal(text, (*wire.ProxyPatch)(p)), json.Unmarshal(text, &given)); err != nil {
		return err
	}
	texts := map[string]**string{
		"description": &p.Description, "region": &p.Region, "mode": &p.Mode,
		"map": &p.Map, "owner": &p.Owner, "password": &p.Password,
	}
	for key, value := range given {
		switch key = strings.ToLower(key); {
		case string(value) != "null" || key == "data":
		case texts[key] != nil:
			*texts[key] = new("")
		case key == "max_players":
			p.MaxPlayers = new(0)
		default:
			return fmt.Errorf("%.40q cannot be null; give a value, or leave it out to keep it", key)
		}
	}
	return nil
}
