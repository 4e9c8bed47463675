package api_test

import (
	"context"
	"fmt"
	"net/url"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// The oldest worlds, which also come last by name, are the ones asked for.
const longList = `
INSERT INTO game_server_proxies (id, code, name, description, profile, mode, map, region, owner, public, password_hash, closed,
    always_on, ends_with_collection, ends_with_any_instance, max_players, created_at, ended_at)
SELECT md5(n::text)::uuid, 'w' || n,
    CASE WHEN n <= 10 THEN 'Zoë''s \ 100%_ & !Wörld:* ' || n WHEN n <= 20 THEN 'Zz of ZOË' WHEN n <= 1150 THEN 'Yy' ELSE 'A' END, '',
    CASE WHEN n % 900 = 5 THEN 'staff' ELSE 'open' END, CASE WHEN n % 900 < 7 THEN 'raid' ELSE 'build' END, '',
    CASE WHEN n <= 1150 THEN 'far' WHEN n % 900 = 5 THEN 'rare' ELSE 'near' END, '', n % 50 <> 3,
    CASE WHEN n % 1000 = 1 THEN 'hash' ELSE '' END, n % 1000 = 2, false, false, false, 0,
    timestamptz '2020-01-01' + n / 3 * interval '1 second', CASE WHEN n % 1000 = 4 THEN now() END
FROM generate_series(1, 6500) n;
INSERT INTO occupancy VALUES (md5('6')::uuid, 1), (md5('7')::uuid, 1000), (md5('3000')::uuid, 1000);
ANALYZE game_server_proxies, occupancy`

func TestLongListsLoseNoWorld(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	conn, err := pgx.Connect(t.Context(), s.options.DatabaseURL)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), longList)
	require.NoError(t, err)

	const listed = "public AND ended_at IS NULL AND "
	queries := map[string]string{
		"profile=staff":                       listed + "profile = 'staff'",
		"mode=raid":                           listed + "mode = 'raid'",
		"region=rare":                         listed + "region = 'rare'",
		"profile=staff&region=rare":           listed + "profile = 'staff' AND region = 'rare'",
		"profile=staff&mode=raid&region=near": "false",
		"mode=raid&region=far":                listed + "mode = 'raid' AND region = 'far'",
		"has_password=true":                   listed + "has_password",
		"has_room=false":                      listed + "(closed OR players = 1000)",
		"state=ended&all=true":                "ended_at IS NOT NULL",
		"q=zo&all=true":                       "name ILIKE '%zo%'",
		"q=zo&region=far":                     listed + "name ILIKE '%zo%'",
		"region=far":                          listed + "region = 'far'",
		"q=y":                                 listed + "name = 'Yy'",
	}
	for _, search := range []string{"z", "zoË", "'", `\`, `'s \ 100%_ & !wÖrld:*`, `zoë's \ 10`, "zz of zo", "f zoë", "%_", "1", "zoë'z", "\\\\"} {
		queries["q="+url.QueryEscape(search)] = listed + "strpos(fold_name(name), fold_name($$" + search + "$$)) > 0"
	}
	for query, where := range queries {
		limit := 7
		if query == "region=far" || query == "q=y" {
			limit = 200
		}
		for sort, order := range map[string]string{
			"players": "players DESC, CASE WHEN players = 0 THEN created_at END DESC, id DESC",
			"name":    `fold_name(name) COLLATE "C", id`,
			"created": "created_at DESC, id DESC",
		} {
			rows, _ := conn.Query(t.Context(), "SELECT id::text FROM proxy_views WHERE "+where+" ORDER BY "+order)
			want, err := pgx.CollectRows(rows, pgx.RowTo[string])
			require.NoError(t, err)
			got := []string{}
			for cursor, calls := new(""), 0; cursor != nil; calls++ {
				require.Less(t, calls, 20, "the cursors go round")
				page := as[wire.Page[wire.Proxy]](s.do(s.admin, fmt.Sprintf("GET /v1/proxies?%s&sort=%s&limit=%d&cursor=%s", query, sort, limit, *cursor), nil))
				for _, p := range page.Items {
					got = append(got, p.ID)
				}
				cursor = page.NextCursor
				assert.True(t, cursor == nil || len(page.Items) == limit, "a short page of %s by %s", query, sort)
			}
			assert.Equal(t, want, got, "%s by %s", query, sort)
		}
	}
}

func TestAWorldWhoseCountChangesIsListedOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	id := s.create(s.admin, object{"name": "Busy", "profile": "open"}).ID
	conn, err := pgx.Connect(t.Context(), s.options.DatabaseURL)
	require.NoError(t, err)
	defer conn.Close(t.Context())

	ctx, stop := context.WithCancel(t.Context())
	var counting sync.WaitGroup
	defer counting.Wait()
	defer stop()
	counting.Go(func() {
		for ctx.Err() == nil {
			_, _ = conn.Exec(ctx, "INSERT INTO occupancy VALUES ($1, 1)", id)
			_, _ = conn.Exec(ctx, "DELETE FROM occupancy")
		}
	})
	for range 30 {
		require.Len(t, list[wire.Proxy](s, s.ann, "/v1/proxies?q=busy"), 1)
	}
}

func TestASearchThatTakesTooLongIsStopped(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	conn, err := pgx.Connect(t.Context(), s.options.DatabaseURL)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), "BEGIN; LOCK TABLE occupancy")
	require.NoError(t, err)

	s.do(s.ann, "GET /v1/proxies", nil).refused(503, wire.Unavailable)
	var waiting int
	require.NoError(t, conn.QueryRow(t.Context(), "SELECT count(*) FROM pg_locks WHERE relation = 'occupancy'::regclass AND NOT granted AND pid IN "+
		"(SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND query LIKE '%Browse%')").Scan(&waiting))
	require.Zero(t, waiting, "PostgreSQL has stopped it too")
}
