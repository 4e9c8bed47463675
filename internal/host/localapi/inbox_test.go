package localapi

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestAGameThatReadsNothingLosesOnlyWhatItCanDoWithout(t *testing.T) {
	in := &inbox{arrived: make(chan struct{})}
	in.open(wire.Start{Header: wire.Header{Type: "start"}})
	chat := []byte(`{"type":"message","data":"` + strings.Repeat("x", 1000) + `"}`)
	for range 10_000 {
		in.add("message", chat)
	}
	for range 100 {
		in.add("changed", []byte(`{"type":"changed","key":"`+strings.Repeat("k", 2000)+`"}`))
		in.add("evict", []byte(`{"type":"evict","player":"ann"}`))
	}
	require.Less(t, in.bytes, maxUnread+100)

	items, next, err := in.read(t.Context(), 0)
	require.NoError(t, err)
	require.Equal(t, []json.RawMessage{[]byte(`{"type":"resync"}`), []byte(`{"type":"evict","player":"ann"}`)}, trimmed(items[len(items)-2:]))
	in.add("message", chat) // it is still full, until the game says that it has those
	in.tell(wire.Header{Type: "over"})
	items, _, err = in.read(t.Context(), next)
	require.NoError(t, err)
	require.Equal(t, []json.RawMessage{[]byte(`{"type":"over"}`)}, trimmed(items))
}

func trimmed(items []json.RawMessage) []json.RawMessage {
	for i, item := range items {
		items[i] = []byte(strings.TrimSpace(string(item)))
	}
	return items
}
