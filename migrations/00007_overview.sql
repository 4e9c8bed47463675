-- +goose Up

-- The players who waited for the proxy when a pass last looked.
ALTER TABLE agenda ADD COLUMN queued integer NOT NULL DEFAULT 0;

-- The last hour, a row for each step in which there was anything to record.
CREATE TABLE gauge_samples (
    at        timestamptz PRIMARY KEY,
    players   integer NOT NULL,
    proxies   integer NOT NULL,
    instances integer NOT NULL,
    queued    integer NOT NULL
);

-- Each replica adds its counts to the step's row. internal/overview knows their order.
CREATE TABLE join_samples (
    at     timestamptz PRIMARY KEY,
    counts integer[] NOT NULL
);

CREATE VIEW gauges AS
SELECT (SELECT coalesce(sum(players), 0) FROM occupancy)::integer AS players,
       (SELECT count(*) FROM game_server_collections WHERE state <> 'archived')::integer AS proxies,
       (SELECT coalesce(sum(queued), 0) FROM agenda)::integer AS queued,
       (count(*) FILTER (WHERE i.state = 'starting'))::integer AS starting,
       (count(*) FILTER (WHERE i.state = 'ready'))::integer AS ready,
       (count(*) FILTER (WHERE i.state = 'draining'))::integer AS draining
FROM game_server_instances i WHERE i.ended_at IS NULL;

-- Without these, a filter of the browser that few worlds pass would read them all.
CREATE INDEX proxies_by_profile ON game_server_proxies (profile);
CREATE INDEX proxies_by_mode ON game_server_proxies (mode);
CREATE INDEX proxies_by_region ON game_server_proxies (region);
CREATE INDEX closed_proxies ON game_server_proxies (id) WHERE closed;
CREATE INDEX ended_proxies ON game_server_proxies (created_at, id) WHERE ended_at IS NOT NULL;
CREATE INDEX live_collections_by_state ON game_server_collections (state, proxy_id) WHERE state <> 'archived';

-- +goose StatementBegin
DO $$
BEGIN
    CREATE EXTENSION IF NOT EXISTS pg_trgm;
    CREATE INDEX proxies_by_trigram ON game_server_proxies USING gin (name gin_trgm_ops);
EXCEPTION WHEN OTHERS THEN
    RAISE NOTICE 'pg_trgm is not to be had, so a search for a rare name reads every proxy: %', SQLERRM;
END $$;
-- +goose StatementEnd
