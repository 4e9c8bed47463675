-- name: WebhookIsMuted :one
SELECT EXISTS (SELECT FROM muted_webhooks WHERE digest = @digest);

-- name: WebhookRenew :exec
INSERT INTO webhooks (name, digest, types, seen_at) VALUES (@name, @digest, @types, @now)
ON CONFLICT (name) DO UPDATE SET digest = excluded.digest, types = excluded.types, seen_at = excluded.seen_at;

-- name: WebhooksForget :many
DELETE FROM webhooks WHERE seen_at < @before RETURNING name;

-- name: WebhookBacklogs :many
SELECT e.webhook, count(*) AS events, EXISTS (SELECT FROM webhooks w WHERE w.name = e.webhook) AS configured
FROM webhook_events e GROUP BY e.webhook;

-- name: WebhookEventsTrim :execrows
-- Drops some of those that are older than the newest few.
DELETE FROM webhook_events WHERE sequence = ANY (ARRAY(
    SELECT e.sequence FROM webhook_events e WHERE e.webhook = @webhook
    ORDER BY e.sequence DESC OFFSET @keep::integer LIMIT @most::integer));

-- name: WebhookEventsClaim :many
UPDATE webhook_events SET tries = tries + 1, first_tried_at = coalesce(first_tried_at, @now::timestamptz),
    due_at = @leased_until
WHERE sequence = ANY (ARRAY(
    SELECT e.sequence FROM webhook_events e WHERE e.webhook = @webhook AND e.due_at <= @now::timestamptz
    ORDER BY e.due_at, e.sequence LIMIT @most::integer FOR UPDATE SKIP LOCKED))
RETURNING *;

-- name: WebhookEventsRecord :exec
WITH gone AS (DELETE FROM webhook_events WHERE sequence = ANY (@finished::bigint[]))
UPDATE webhook_events SET due_at = (@due::timestamptz[])[array_position(@failed::bigint[], sequence)]
WHERE sequence = ANY (@failed::bigint[]);
