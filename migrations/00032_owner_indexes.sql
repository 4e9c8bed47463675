-- +goose NO TRANSACTION
-- +goose Up

-- A build that was cut short leaves an index that is not valid.
DROP INDEX CONCURRENTLY IF EXISTS proxies_by_co_owner;
CREATE INDEX CONCURRENTLY proxies_by_co_owner ON game_server_proxies USING gin (co_owners) WHERE co_owners <> '{}';

DROP INDEX CONCURRENTLY IF EXISTS proxies_by_setting;
CREATE INDEX CONCURRENTLY proxies_by_setting ON game_server_proxies USING gin (settings jsonb_path_ops)
WHERE settings <> '{}';
