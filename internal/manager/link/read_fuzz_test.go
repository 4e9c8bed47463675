package link

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// FuzzOutline calls outline itself, since on a link only a message of over 8 MiB reaches it.
func FuzzOutline(f *testing.F) {
	for _, seed := range []string{`1`, `"\\"`, `{"id":"inner","a":["}\"",{"b":[]}]}`, `"` + strings.Repeat(`\"`, 40_000) + `"`, `]]}"`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		kept, err := outline(bytes.NewReader(data))
		require.NoError(t, err)
		require.LessOrEqual(t, len(kept), min(len(data), 64<<10))

		message := `{"type":"save","data":` + string(data) + `,"id":"last"}`
		if json.Valid(data) && (len(data) < 60<<10 || bytes.ContainsAny(data[:1], `"[{`) && bytes.ContainsAny(data[len(data)-1:], `"]}`)) {
			kept, err = outline(strings.NewReader(message))
			require.NoError(t, err)
			var header wire.Header
			require.NoError(t, json.Unmarshal(kept, &header), "%.200s", kept)
			require.Equal(t, wire.Header{Type: "save", ID: []byte(`"last"`)}, header)
		}
	})
}
