-- +goose Up

CREATE INDEX open_proxies ON game_server_proxies (profile, mode, region)
WHERE public AND password_hash = '' AND NOT allow_list AND NOT closed AND ended_at IS NULL;
