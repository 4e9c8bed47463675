package e2e_test

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// FuzzCursors takes one list's cursor, replaces a part of it, and gives it to the same list or another.
func FuzzCursors(f *testing.F) {
	lists := []string{
		"/v1/proxies?sort=players&", "/v1/proxies?sort=name&", "/v1/proxies?sort=created&",
		"/v1/collections?", "/v1/instances?", "/v1/containers?", "/v1/audit?", "/v1/proxies/home/bans?",
	}
	for n := range uint8(len(lists)) {
		f.Add(n, n, uint8(0), uint8(0), "")
		f.Add(n, n+1, uint8(0), uint8(0), "")
		f.Add(n, n, uint8(14), uint8(1), "_")
		f.Add(n, n, uint8(12), uint8(255), "")
		f.Add(n, n, uint8(0), uint8(255), "\x00\xff'")
	}
	w := newFuzzWorld(f, worldtest.Plain, worldtest.Auto())
	for _, proxy := range []string{"home", "other"} {
		w.Enter("ada", proxy)
		w.AwaitPlayers(proxy, 1) // a cursor holds the count
		require.NoError(f, w.Admin().Ban(f.Context(), "home", "from "+proxy, ""))
	}
	f.Fuzz(func(t *testing.T, from, to, at, cut uint8, insert string) {
		w.begin(t)
		admin := w.Token(auth.Admin, "admin")
		cursorOf := func(list uint8) string {
			var page wire.Page[any]
			require.NoError(t, json.Unmarshal(w.Do("GET", lists[int(list)%len(lists)]+"limit=1", admin, nil).Body, &page))
			require.NotNil(t, page.NextCursor)
			return *page.NextCursor
		}
		given := cursorOf(from)
		cursor := given[:min(int(at), len(given))] + insert[:min(len(insert), 5000)] + given[min(int(at)+int(cut), len(given)):]
		r := w.Do("GET", lists[int(to)%len(lists)]+"cursor="+url.QueryEscape(cursor), admin, nil)
		// Base64 takes no notice of line ends.
		genuine := cursor == "" || strings.NewReplacer("\r", "", "\n", "").Replace(cursor) == cursorOf(to)
		require.Equal(t, genuine, accepted(t, r, wire.Invalid), "%q: %s", cursor, r.Body)
	})
}

// FuzzNamesInCursors gives two worlds a name, searches for it, and pages through the result in every order.
func FuzzNamesInCursors(f *testing.F) {
	for _, seed := range []string{"plain", `100%_\`, `"'<&>;--`, "İẞǅ\u2028", " padded ", "\x00", "\xff", strings.Repeat("🌳", 100), strings.Repeat("<", 100)} {
		f.Add(seed)
	}
	w := newFuzzWorld(f, worldtest.Plain)
	f.Fuzz(func(t *testing.T, name string) {
		w.begin(t)
		admin := w.Token(auth.Admin, "admin")
		accepted(t, w.Do("GET", "/v1/proxies?q="+url.QueryEscape(name[:min(len(name), 1000)]), admin, nil), wire.Invalid)
		var made [2]wire.Proxy
		for i := range made {
			r := w.Do("POST", "/v1/proxies", admin, wire.NewProxy{Name: name, Profile: "plain"}, "Content-Type", "application/json")
			if !accepted(t, r, wire.Invalid, wire.TooLarge) {
				return
			}
			require.NoError(t, json.Unmarshal(r.Body, &made[i]))
			defer w.Do("DELETE", "/v1/proxies/"+made[i].ID, admin, nil)
		}
		for _, order := range []string{"players", "name", "created"} {
			seen := map[string]int{}
			for cursor := new(""); cursor != nil; {
				r := w.Do("GET", "/v1/proxies?"+url.Values{"q": {made[0].Name}, "sort": {order}, "limit": {"1"}, "cursor": {*cursor}}.Encode(), admin, nil)
				accepted(t, r)
				var page wire.Page[wire.Proxy]
				require.NoError(t, json.Unmarshal(r.Body, &page))
				require.Len(t, page.Items, 1)
				require.Zero(t, seen[page.Items[0].ID], "listed twice by %s", order)
				seen[page.Items[0].ID]++
				cursor = page.NextCursor
			}
			require.Equal(t, 2, seen[made[0].ID]+seen[made[1].ID], order)
		}
	})
}
