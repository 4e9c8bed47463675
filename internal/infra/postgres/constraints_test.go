package postgres_test

import (
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestTheSchemaRefusesWhatMustNeverBe(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain, worldtest.Auto())
	w.Seat("ada", "home")
	w.Archive("home")
	w.AwaitProxy("home", wire.Sleeping)
	w.AwaitNoContainers()
	w.Enter("ada", "home")

	twin := func(table, where, changes string) string {
		return "INSERT INTO " + table + " SELECT (jsonb_populate_record(r, jsonb_build_object(" + changes + "))).* FROM " + table + " r WHERE " + where
	}
	for constraint, statement := range map[string]string{
		"one_live_collection_per_proxy":  twin("game_server_collections", "state = 'running'", "'id', gen_random_uuid(), 'era', 99"),
		"one_live_instance_per_channel":  twin("game_server_instances", "state = 'ready'", "'id', gen_random_uuid()"),
		"one_open_visit_per_player":      twin("visits", "true", "'number', 99, 'ticket', 'other'"),
		"a_ticket_admits_once":           twin("visits", "true", "'player', 'bob'"),
		"proxy_code":                     `UPDATE game_server_proxies SET code = 'HOME' WHERE code = 'other'`,
		"collection_only_moves_on":       `UPDATE game_server_collections SET state = 'running', archived_at = NULL WHERE state = 'archived'`,
		"instance_only_moves_on":         `UPDATE game_server_instances SET state = 'ready', ended_at = NULL WHERE state = 'stopped'`,
		"container_only_moves_on":        `UPDATE game_server_containers SET state = 'running', ended_at = NULL WHERE state = 'gone'`,
		"collection_archived_at":         `UPDATE game_server_collections SET state = 'archived' WHERE state = 'running'`,
		"instance_ended_at":              `UPDATE game_server_instances SET state = 'failed' WHERE state = 'ready'`,
		"ready_instance_is_reachable":    `UPDATE game_server_instances SET connection = NULL WHERE state = 'ready'`,
		"draining_instance_has_deadline": `UPDATE game_server_instances SET state = 'draining' WHERE state = 'ready'`,
		"running_container_is_placed":    `UPDATE game_server_containers SET provider = '' WHERE state = 'running'`,
	} {
		_, err := w.DB.Exec(t.Context(), statement)
		var refusal *pgconn.PgError
		require.ErrorAs(t, err, &refusal, constraint)
		require.Equal(t, constraint, refusal.ConstraintName, refusal.Message)
	}
}
