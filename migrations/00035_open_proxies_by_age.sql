-- +goose NO TRANSACTION
-- +goose Up

DROP INDEX CONCURRENTLY IF EXISTS open_proxies_by_age;
CREATE INDEX CONCURRENTLY open_proxies_by_age ON game_server_proxies (profile, mode, region, created_at, id)
WHERE public AND password_hash = '' AND NOT allow_list AND NOT closed AND ended_at IS NULL;
