package api

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const sealBytes = 9

// Paging is the query of every list.
type Paging struct {
	Limit  int    `query:"limit" default:"50" minimum:"1" maximum:"200"`
	Cursor string `query:"cursor" maxLength:"4096" doc:"The next_cursor of the page before."`
}

// page reads one page. A cursor is a bookmark, sealed for this list so that one that was made up,
// or belongs to another order, is refused. read is asked for one more row than is shown.
func page[Item, Bookmark any](a *API, list string, p Paging, read func(after *Bookmark, limit int) ([]Item, error), mark func(Item) Bookmark) (*body[wire.Page[Item]], error) {
	var after *Bookmark
	if p.Cursor != "" {
		sealed, err := base64.RawURLEncoding.Strict().DecodeString(p.Cursor)
		if err != nil || len(sealed) <= sealBytes || !hmac.Equal(sealed[:sealBytes], a.seal(list, sealed[sealBytes:])) || json.Unmarshal(sealed[sealBytes:], &after) != nil {
			return nil, world.Invalid("cursor", "is not one that this list gave; pass next_cursor unchanged with the same sort, or leave it out")
		}
	}
	items, err := read(after, p.Limit+1)
	shown := wire.Page[Item]{Items: append([]Item{}, items[:min(len(items), p.Limit)]...)}
	if err == nil && len(items) > p.Limit {
		text, _ := json.Marshal(mark(items[p.Limit-1])) // plain values cannot fail
		shown.NextCursor = new(base64.RawURLEncoding.EncodeToString(append(a.seal(list, text), text...)))
	}
	return reply(shown, err)
}

func (a *API) seal(list string, text []byte) []byte {
	mac := hmac.New(sha256.New, a.installation.LinkKey)
	mac.Write([]byte("cursor\n" + list + "\n"))
	mac.Write(text)
	return mac.Sum(nil)[:sealBytes]
}
