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
	c.add("p.players = 0")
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
	if f.State != "" {
		c.add("p.state = $%d", string(f.State))
	}
	if f.State == wire.Starting || f.State == wire.Running || f.State == wire.Stopping {
		c.add("p.collection_id IS NOT NULL") // lets the planner start from the few live collections
	}
	if f.HasPassword != nil {
		c.add("p.has_password = $%d", *f.HasPassword)
	}
	if f.HasRoom != nil {
		c.add("(NOT p.closed AND (p.players = 0 OR p.players < least(nullif(p.max_players, 0), (SELECT seats FROM profiles f WHERE f.name = p.profile)))) = $%d", *f.HasRoom)
	}
	return c
}
