package store

import (
	"context"
	"fmt"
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

// Filter says which proxies to list. What is empty or nil does not narrow the list.
type Filter struct {
	Search, Profile, Mode, Region, Owner string
	State                                wire.State
	HasPassword, HasRoom                 *bool
	// Private and Ended widen the list to such proxies.
	Private, Ended bool
}

// Bookmark is the last row of a page.
type Bookmark struct {
	ID        string    `json:"i"`
	Name      string    `json:"n,omitempty"`
	Players   int       `json:"p,omitempty"`
	CreatedAt time.Time `json:"t,omitzero"`
}

// Browse returns up to limit proxies that follow the bookmark, if there is one.
// It is built here, and not by sqlc, so that each filter and order can use its index.
func (s *Store) Browse(ctx context.Context, f Filter, order string, after *Bookmark, limit int) ([]db.ProxyView, error) {
	c := f.conditions()
	switch order {
	case ByName:
		if after != nil {
			c.add(`(lower(p.name) COLLATE "C", p.id) > (lower($%d) COLLATE "C", $%d)`, after.Name, after.ID)
		}
		return s.page(ctx, "proxy_views p", c, `lower(p.name) COLLATE "C", p.id`, limit)
	case ByCreated:
		return s.newest(ctx, c, after, limit)
	}

	// The occupied come first, from their small table, and then the rest by age.
	var views []db.ProxyView
	if after == nil || after.Players > 0 {
		occupied := f.conditions()
		if after != nil {
			occupied.add("(o.players, o.proxy_id) < ($%d, $%d)", after.Players, after.ID)
		}
		var err error
		views, err = s.page(ctx, "occupancy o JOIN proxy_views p ON p.id = o.proxy_id", occupied, "o.players DESC, o.proxy_id DESC", limit)
		if err != nil || len(views) == limit {
			return views, err
		}
		after = nil
	}
	c.add("NOT EXISTS (SELECT FROM occupancy x WHERE x.proxy_id = p.id)")
	if f.awake() {
		// Few worlds are both awake and empty, which the planner cannot know.
		c.add(`p.id = ANY (ARRAY(SELECT proxy_id FROM game_server_collections WHERE state <> 'archived' EXCEPT SELECT proxy_id FROM occupancy))`)
	}
	rest, err := s.newest(ctx, c, after, limit-len(views))
	return append(views, rest...), err
}

func (s *Store) newest(ctx context.Context, c *conditions, after *Bookmark, limit int) ([]db.ProxyView, error) {
	if after != nil {
		c.add("(p.created_at, p.id) < ($%d, $%d)", after.CreatedAt, after.ID)
	}
	return s.page(ctx, "proxy_views p", c, "p.created_at DESC, p.id DESC", limit)
}

func (s *Store) page(ctx context.Context, from string, c *conditions, order string, limit int) ([]db.ProxyView, error) {
	sql := fmt.Sprintf("SELECT p.* FROM %s WHERE %s ORDER BY %s LIMIT %d", from, strings.Join(c.sql, " AND "), order, limit)
	rows, err := s.guard(s.reader).Query(ctx, sql, c.args...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByName[db.ProxyView])
}

type conditions struct {
	sql  []string
	args []any
}

// add takes SQL with a $%d for each argument. Users' text is only ever an argument.
func (c *conditions) add(sql string, args ...any) {
	numbers := make([]any, len(args))
	for i := range args {
		numbers[i] = len(c.args) + i + 1
	}
	c.sql, c.args = append(c.sql, fmt.Sprintf(sql, numbers...)), append(c.args, args...)
}

var likeEscaper = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)

func (f Filter) awake() bool {
	return f.State == wire.Starting || f.State == wire.Running || f.State == wire.Stopping
}

func (f Filter) conditions() *conditions {
	c := &conditions{sql: []string{"true"}}
	if !f.Private {
		c.add("p.public")
	}
	if !f.Ended {
		c.add("p.ended_at IS NULL")
	}
	if f.Search != "" {
		c.add("p.name ILIKE $%d", "%"+likeEscaper.Replace(f.Search)+"%")
	}
	for _, equal := range [][2]string{{"profile", f.Profile}, {"mode", f.Mode}, {"region", f.Region}, {"owner", f.Owner}} {
		if equal[1] != "" {
			c.add("p."+equal[0]+" = $%d", equal[1])
		}
	}
	// The view's state and players are expressions, which have no statistics and no index.
	const live = "SELECT FROM game_server_collections x WHERE x.proxy_id = p.id AND x.state <> 'archived'"
	switch {
	case f.awake():
		c.add("p.ended_at IS NULL AND EXISTS ("+live+" AND x.state = $%d)", string(f.State))
	case f.State == wire.Sleeping:
		c.add("p.ended_at IS NULL AND NOT EXISTS (" + live + ")")
	case f.State == wire.Ended:
		c.add("p.ended_at IS NOT NULL")
	case f.State != "":
		c.add("false")
	}
	if f.HasRoom != nil && !*f.HasRoom {
		c.add("p.id IN (SELECT id FROM game_server_proxies WHERE closed UNION ALL SELECT proxy_id FROM occupancy)")
	}
	if f.HasPassword != nil {
		c.add("p.has_password = $%d", *f.HasPassword)
	}
	if f.HasRoom != nil {
		c.add("(NOT p.closed AND (p.players = 0 OR p.players < least(nullif(p.max_players, 0), (SELECT seats FROM profiles f WHERE f.name = p.profile)))) = $%d", *f.HasRoom)
	}
	return c
}
