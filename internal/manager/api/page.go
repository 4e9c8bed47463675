package api

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const macBytes = 9

// Paging is the query of every list.
type Paging struct {
	Limit  int    `query:"limit" default:"50" minimum:"1" maximum:"200"`
	Cursor string `query:"cursor" maxLength:"4096" doc:"The next_cursor of the page before."`
}

// page reads one page. A cursor is a bookmark with an HMAC of it and of the list's name, so that one that was made up,
// or belongs to another order, is refused. read is asked for one more row than is shown.
func page[Item, Bookmark any](
	a *API, list string, p Paging, read func(after *Bookmark, limit int) ([]Item, error), mark func(Item) Bookmark,
) (*body[wire.Page[Item]], error) {
	var after *Bookmark
	if p.Cursor != "" && !a.decodeCursor(list, p.Cursor, &after) {
		return nil, world.Invalid("cursor",
			"is not one that this list gave; pass next_cursor unchanged with the same sort, or leave it out")
	}
	items, err := read(after, p.Limit+1)
	shown := wire.Page[Item]{Items: append([]Item{}, items[:min(len(items), p.Limit)]...)}
	if err == nil && len(items) > p.Limit {
		shown.NextCursor = a.encodeCursor(list, mark(items[p.Limit-1]))
	}
	return reply(shown, err)
}

func (a *API) encodeCursor(list string, bookmark any) *string {
	text, _ := json.Marshal(bookmark) // plain values cannot fail
	return new(base64.RawURLEncoding.EncodeToString(append(a.cursorMAC(list, text), text...)))
}

// decodeCursor reports false for a cursor that encodeCursor did not make for this list.
func (a *API) decodeCursor(list, cursor string, bookmark any) bool {
	raw, err := base64.RawURLEncoding.Strict().DecodeString(cursor)
	if err != nil || len(raw) <= macBytes {
		return false
	}
	mac, text := raw[:macBytes], raw[macBytes:]
	return hmac.Equal(mac, a.cursorMAC(list, text)) && json.Unmarshal(text, bookmark) == nil
}

func (a *API) cursorMAC(list string, text []byte) []byte {
	mac := hmac.New(sha256.New, a.installation.LinkKey)
	mac.Write([]byte("cursor\n" + list + "\n"))
	mac.Write(text)
	return mac.Sum(nil)[:macBytes]
}
