package postgres

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// The orders of the browser.
const (
	ByPlayers = "players"
	ByName    = "name"
	ByCreated = "created"
)

// The most proxies that one step reads: of the list in its order, and of those that an index picks out.
const (
	mostWalked   = 3000
	mostGathered = 1000
)

// Bookmark is a place in a list.
type Bookmark struct {
	ID        string    `json:"i"`
	Name      string    `json:"n,omitempty"`
	Players   int       `json:"p,omitempty"`
	CreatedAt time.Time `json:"t,omitzero"`
}

// Browse returns up to limit proxies that follow the bookmark, if there is one, and where to go on unless the list is over.
//
// Its work does not grow with the sleeping proxies. It walks the list in order, which soon fills a page with common
// matches, and then gathers rare ones from an index. Where they are too sparse for one and too many for the other,
// the page is short. The planner cannot be left to choose, since it knows little about names and pairs of filters.
func (s *Store) Browse(ctx context.Context, f Filter, order string, after *Bookmark, limit int) (views []db.ProxyViewsRow, next *Bookmark, err error) {
	if f.State == wire.Ended && !f.Ended {
		return nil, nil, nil
	}
	l := &listing{Filter: f, store: s, conn: s.guard(s.reader), args: f.args(), match: f.match(isFull), byName: order == ByName, wanted: limit + 1}
	if after != nil {
		l.args["id"], l.args["name"], l.args["players"], l.args["created"] = after.ID, after.Name, after.Players, after.CreatedAt
	}

	// By players, the occupied come first, from their small table, and then the rest by age.
	var found []place
	if order == ByPlayers {
		if after == nil || after.Players > 0 {
			if found, err = l.occupied(ctx, after != nil); err != nil {
				return nil, nil, err
			}
			after, l.wanted = nil, l.wanted-len(found)
		}
		l.match = and(f.match("false"), "NOT EXISTS ("+occupied+")")
	}
	if l.wanted > 0 {
		l.follows = when(after != nil, "(p.created_at, p.id) < (@created, @id)")
		if after != nil && l.byName {
			l.follows = `(p.folded_name, p.id) > (fold_name(@name) COLLATE "C", @id)`
		}
		var rest []place
		if rest, next, err = l.find(ctx); err != nil {
			return nil, nil, err
		}
		found = append(found, rest...)
	}
	if len(found) > limit {
		found, next = found[:limit], &found[limit-1].Bookmark
	}
	views, err = l.show(ctx, found)
	return views, next, err
}

// listing is the search for one page.
type listing struct {
	Filter
	store          *Store
	conn           db.DBTX
	args           pgx.NamedArgs
	match, follows string
	byName         bool
	wanted         int
}

// place is a proxy that a step has come upon. last says that the step may read no further.
type place struct {
	Bookmark
	folded        string
	matches, last bool
}

// proxies names the folded name, so that a walk takes it from the index instead of working it out.
const proxies = "(SELECT p.*, " + foldedName + " AS folded_name FROM game_server_proxies p) p"

func (l *listing) order() string {
	if l.byName {
		return "p.folded_name, p.id"
	}
	return "p.created_at DESC, p.id DESC"
}

func (l *listing) occupied(ctx context.Context, deep bool) ([]place, error) {
	return l.read(ctx, anyPlan, "o.players, true, false", "occupancy o JOIN "+proxies+" ON p.id = o.proxy_id",
		and(l.scope(), l.Filter.match("o.players >= "+capacity), when(deep, "(o.players, o.proxy_id) < (@players, @id)")), "o.players DESC, o.proxy_id DESC")
}

// find returns the next matches. If it gives up before it has all that are wanted, it says where.
func (l *listing) find(ctx context.Context) (found []place, stop *Bookmark, err error) {
	if l.Owner != "" || l.awake() {
		// These have small indexes of their own. The array keeps the planner from walking the list for a state.
		awake := when(l.awake(), "p.id = ANY (ARRAY(SELECT proxy_id FROM game_server_collections WHERE state <> 'archived' AND state = @state))")
		found, err = l.read(ctx, anyPlan, "0, true, false", proxies, and(l.scope(), awake, l.follows, l.match), l.order())
		return found, nil, err
	}

	// By name, those that start with the search stand together, however many they are, so only the others need gathering.
	searchable := l.Search != ""
	var starting []place
	if searchable && l.byName {
		// A bookmark that comes before them is left out, or the index would be read from there.
		within := and("p.folded_name LIKE "+searchPattern+" || '%'",
			when(l.follows != "", `(fold_name(@name) COLLATE "C" < fold_name(@search) OR `+l.follows+")"))
		if starting, stop, err = l.walk(ctx, within); err != nil {
			return nil, nil, err
		}
		searchable = stop == nil
	}
	if len(starting) == l.wanted {
		// A common first word, which a walk from the top would be long in reaching.
		if all, whole, err := l.search(ctx, starting); err != nil || whole {
			return all, nil, err
		}
		searchable = false
	}

	if found, stop, err = l.walk(ctx, l.follows); err != nil || stop == nil {
		return found, nil, err
	}
	for _, source := range l.sources() {
		if many, err := l.hasTooMany(ctx, source); err != nil {
			return nil, nil, err
		} else if many {
			continue
		}
		if all, whole, err := l.gather(ctx, source); err != nil || whole {
			return all, nil, err
		}
	}
	if searchable {
		if all, whole, err := l.search(ctx, starting); err != nil || whole {
			return all, nil, err
		}
	}
	return found, stop, nil
}

// numbered gives the first so many rows of a query a number n. An order is stated twice, or it would be sorted for again.
func numbered(query, order string, most int) string {
	order = when(order != "", "ORDER BY "+order)
	return fmt.Sprintf("(SELECT p.*, row_number() OVER (%[2]s ROWS CURRENT ROW) AS n FROM (%[1]s %[2]s LIMIT %[3]d) p) p", query, order, most)
}

// walk is find by reading a range of the list in order.
func (l *listing) walk(ctx context.Context, within string) (found []place, stop *Bookmark, err error) {
	list := "SELECT * FROM " + proxies + " WHERE " + and(l.scope(), within)
	last := fmt.Sprint("p.n = ", mostWalked)
	found, err = l.read(ctx, inOrder, "0, "+l.match+", "+last, numbered(list, l.order(), mostWalked), l.match+" OR "+last, l.order())
	if err != nil || len(found) == 0 || !found[len(found)-1].last {
		return found, nil, err
	}
	end := found[len(found)-1]
	if !end.matches {
		found = found[:len(found)-1]
	}
	if len(found) == l.wanted {
		return found, nil, nil
	}
	return found, &end.Bookmark, nil
}

// gather returns the next matches among the rows of a query, unless it has too many rows to read whole.
func (l *listing) gather(ctx context.Context, source string) (found []place, whole bool, err error) {
	last := fmt.Sprint("p.n > ", mostGathered)
	rows := "(SELECT p.*, " + foldedName + " AS folded_name FROM " + numbered(source, "", mostGathered+1) + ") p"
	found, err = l.read(ctx, inOrder, "0, true, "+last, rows, last+" OR "+and(l.scope(), l.follows, l.match), last+" DESC, "+l.order())
	return found, len(found) == 0 || !found[0].last, err
}

// search is gather for a name. In the order by name, it takes the next matches that start with the search.
func (l *listing) search(ctx context.Context, starting []place) (found []place, whole bool, err error) {
	source := fmt.Sprintf("SELECT * FROM game_server_proxies WHERE name_parts(name) @@ name_search(@search, %t)", !l.byName)
	if many, err := l.namesTooMany(ctx, source); err != nil || many {
		return nil, false, err
	}
	found, whole, err = l.gather(ctx, source)
	if err != nil || !whole || !l.byName {
		return found, whole, err
	}
	found = append(found, starting...)
	slices.SortFunc(found, func(a, b place) int {
		return cmp.Or(strings.Compare(a.folded, b.folded), strings.Compare(a.ID, b.ID))
	})
	return slices.CompactFunc(found, func(a, b place) bool { return a.ID == b.ID }), true, nil
}

// Settings for one query. Compiling it or starting workers would take far longer than running it,
// and a limit bounds the work only if the rows under it are not sorted first.
const (
	anyPlan = "SELECT set_config('jit', 'off', true), set_config('max_parallel_workers_per_gather', '0', true)"
	inOrder = anyPlan + ", set_config('enable_sort', 'off', true)"
)

// read takes settings, SQL for a place's players, matches and last, and the clauses of a query.
func (l *listing) read(ctx context.Context, settings, columns, from, where, order string) (found []place, err error) {
	sql := fmt.Sprintf("SELECT p.id, p.name, p.created_at, p.folded_name, %s FROM %s WHERE %s ORDER BY %s LIMIT %d", columns, from, where, order, l.wanted)
	var batch pgx.Batch // which is one transaction
	batch.Queue(settings)
	batch.Queue(sql, l.args).Query(func(rows pgx.Rows) (err error) {
		found, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (p place, err error) {
			err = row.Scan(&p.ID, &p.Name, &p.CreatedAt, &p.folded, &p.Players, &p.matches, &p.last)
			return p, err
		})
		return err
	})
	err = l.send(ctx, &batch)
	return found, err
}

func (l *listing) send(ctx context.Context, batch *pgx.Batch) error {
	return l.store.bounded(ctx, func(ctx context.Context) error { return l.store.reader.SendBatch(ctx, batch).Close() })
}

// show reads the proxies that were found, but for any that have left the caller's sight since.
func (l *listing) show(ctx context.Context, found []place) ([]db.ProxyViewsRow, error) {
	if len(found) == 0 {
		return nil, nil
	}
	ids := make([]string, len(found))
	for i, p := range found {
		ids[i] = p.ID
	}
	l.args["ids"] = ids
	// As a subquery the ids are not estimated one by one, which takes longer than reading them.
	rows, err := l.conn.Query(ctx, "SELECT p.*, "+capacity+" AS capacity FROM proxy_views p WHERE p.id = ANY ((SELECT @ids::uuid[])::uuid[]) AND "+l.scope()+
		" ORDER BY array_position(@ids::uuid[], p.id)", l.args)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByName[db.ProxyViewsRow])
}
