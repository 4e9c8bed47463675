package main

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/invopop/jsonschema"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// patternMessage is the keyword whose text editors show in place of a pattern.
const patternMessage = "patternErrorMessage"

// form is how a type that reads itself from text is written.
type form struct {
	schema jsonschema.Schema
	// write spells a default, or returns nil for a value that stands for none.
	write func(any) any
}

var forms = map[reflect.Type]form{
	reflect.TypeFor[wire.Duration](): {
		textOrNumber(`^(0|([0-9]*\.?[0-9]+(ns|us|µs|ms|s|m|h))+)$`,
			"Write a number and a unit, such as 30s, 5m or 2h.", "0", "0"),
		func(v any) any { return duration(v.(wire.Duration).Std()) },
	},
	reflect.TypeFor[providers.Port](): {
		textOrNumber(`^[0-9]{1,5}(/(udp|tcp|tcpudp))?$`,
			"Write a number and /udp, /tcp or /tcpudp, such as 7777/udp.", "1", "65535"),
		func(v any) any { return v },
	},
	reflect.TypeFor[config.PortRange](): {
		textOrNumber(`^[0-9]{1,5}( *- *[0-9]{1,5})?$`,
			"Write the lowest port and the highest, such as 7500-7999.", "1", "65535"),
		func(v any) any { return v },
	},
	reflect.TypeFor[config.Size](): {
		textOrNumber(`^[0-9]+(\.[0-9]{1,2})? *([kKmMgG]i?)?[bB]$`,
			"Write a number and a unit, such as 256MiB.", "1024", ""),
		func(v any) any { return size(v.(config.Size)) },
	},
	reflect.TypeFor[config.StoreURL](): {
		jsonschema.Schema{
			Type: "string", Pattern: `^(file:///|s3://|$)`,
			Extras: map[string]any{patternMessage: "Write file:///PATH or s3://BUCKET/PREFIX."},
		},
		func(v any) any { return v },
	},
	reflect.TypeFor[config.Age](): {
		jsonschema.Schema{
			Type: "string", Pattern: `^(forever|[0-9]+d|[0-9.]+h([0-9.]+[ms])*)$`,
			Extras: map[string]any{patternMessage: "Write days or hours, such as 90d or 36h, or forever."},
		},
		func(v any) any {
			if v == config.Forever {
				return "forever"
			}
			return duration(time.Duration(v.(config.Age)))
		},
	},
}

// anyText is what may stand for a string, since the parser keeps `version: 1.4` as it was typed.
// The library's Type holds one name, so a list of them goes in Extras.
func anyText() *jsonschema.Schema {
	return &jsonschema.Schema{Extras: map[string]any{"type": []string{"string", "number", "boolean"}}}
}

func textOrNumber(pattern, message string, least, most json.Number) jsonschema.Schema {
	return jsonschema.Schema{
		Pattern: pattern, Minimum: least, Maximum: most,
		Extras: map[string]any{"type": []string{"string", "integer"}, patternMessage: message},
	}
}

func size(s config.Size) string {
	if s%(1<<30) == 0 {
		return fmt.Sprintf("%dGiB", s>>30)
	}
	return fmt.Sprintf("%gMiB", float64(s)/(1<<20))
}

// duration writes 5m, and not 5m0s.
func duration(d time.Duration) any {
	if d == 0 {
		return nil
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}
