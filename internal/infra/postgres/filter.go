package postgres

import (
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Filter says which proxies to list. What is empty or nil does not narrow the list.
type Filter struct {
	Search, Profile, Mode, Region, Owner string
	State                                wire.State
	HasPassword, HasRoom                 *bool
	// Private and Ended widen the list to such proxies.
	Private, Ended bool
}

// Conditions on a proxy p.
const (
	foldedName = `fold_name(p.name) COLLATE "C"`
	live       = "SELECT FROM game_server_collections x WHERE x.proxy_id = p.id AND x.state <> 'archived'"
	occupied   = "SELECT FROM occupancy x WHERE x.proxy_id = p.id"
	capacity   = "least(nullif(p.max_players, 0), (SELECT seats FROM profiles f WHERE f.name = p.profile))"
	// The first test is one that the planner can hash, which spares most rows the second.
	isFull = "CASE WHEN EXISTS (" + occupied + ") THEN (SELECT players FROM occupancy x WHERE x.proxy_id = p.id) >= " + capacity + " ELSE false END"
)

// searchPattern is the search as a part of a LIKE pattern. It is escaped after it is folded, which may bring a % or _ about.
const searchPattern = `replace(replace(replace(fold_name(@search), chr(92), repeat(chr(92), 2)), '%', chr(92) || '%'), '_', chr(92) || '_')`

// args are what the conditions name. Users' text is only ever an argument.
func (f Filter) args() pgx.NamedArgs {
	return pgx.NamedArgs{
		"search": f.Search, "profile": f.Profile, "mode": f.Mode, "region": f.Region, "owner": f.Owner, "state": string(f.State),
	}
}

func (f Filter) awake() bool {
	return f.State == wire.Starting || f.State == wire.Running || f.State == wire.Stopping
}

// scope is what the caller may see.
func (f Filter) scope() string {
	return and(when(!f.Private, "p.public"), when(!f.Ended, "p.ended_at IS NULL"), when(f.Owner != "", "p.owner = @owner"))
}

// match is what the caller asks for within the scope, the cheapest tests first. It takes SQL for whether a proxy is full.
func (f Filter) match(full string) string {
	var state string
	switch {
	case f.awake():
		state = "EXISTS (" + live + " AND x.state = @state)"
	case f.State == wire.Sleeping:
		state = "NOT EXISTS (" + live + ")"
	}
	return and(
		when(f.Profile != "", "p.profile = @profile"), when(f.Mode != "", "p.mode = @mode"), when(f.Region != "", "p.region = @region"),
		when(f.State == wire.Ended, "p.ended_at IS NOT NULL"), when(f.Ended && state != "", "p.ended_at IS NULL"),
		is(f.HasPassword, "p.password_hash <> ''"), when(f.Search != "", "strpos(p.folded_name, fold_name(@search)) > 0"),
		state, is(f.HasRoom, "NOT p.closed AND NOT ("+full+")"))
}

// sources are queries that each hold every match, and that one index answers. Each is ordered so
// that only that index serves it: the planner would scan the table for what it takes to be common.
func (f Filter) sources() []string {
	const where = "SELECT * FROM game_server_proxies p WHERE "
	// The order of an index's last column is only kept if that column is asked for as a range.
	by := func(column string, equal ...string) string {
		return where + and(append(equal, "p."+column+" BETWEEN @"+column+" AND @"+column)...) + " ORDER BY p." + column
	}
	var kind string
	switch {
	case f.Mode != "" && f.Region != "":
		kind = by("region", when(f.Profile != "", "p.profile = @profile"), "p.mode = @mode")
	case f.Mode != "":
		kind = by("mode", when(f.Profile != "", "p.profile = @profile"))
	case f.Profile != "":
		kind = by("profile", when(f.Region != "", "p.region = @region"))
	case f.Region != "":
		kind = by("region")
	}
	return present(kind,
		when(f.State == wire.Ended, where+"p.ended_at IS NOT NULL ORDER BY p.created_at"),
		when(f.HasPassword != nil && *f.HasPassword, where+"p.password_hash <> '' ORDER BY p.id"),
		when(f.HasRoom != nil && !*f.HasRoom, "("+where+"p.closed ORDER BY p.id) UNION ALL ("+
			"SELECT p.* FROM occupancy o JOIN game_server_proxies p ON p.id = o.proxy_id WHERE NOT p.closed AND o.players >= "+capacity+")"))
}

func when(wanted bool, sql string) string {
	if !wanted {
		return ""
	}
	return sql
}

func is(wanted *bool, sql string) string {
	if wanted == nil {
		return ""
	}
	return when(!*wanted, "NOT ") + "(" + sql + ")"
}

func present(parts ...string) []string {
	return slices.DeleteFunc(parts, func(part string) bool { return part == "" })
}

func and(conditions ...string) string {
	return strings.Join(append(present(conditions...), "true"), " AND ")
}
