-- name: TroubleNow :one
SELECT (SELECT count(*) FROM agenda WHERE due_at <= @now AND leased_until < now())::integer AS due,
       (SELECT count(*) FROM game_server_instances
           WHERE ended_at IS NULL AND state = 'ready' AND NOT linked)::integer AS unlinked;
