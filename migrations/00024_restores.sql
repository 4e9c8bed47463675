-- +goose Up

-- A proxy's latest restore, so that any replica can say how far it is.
CREATE TABLE IF NOT EXISTS restores (
    proxy_id           uuid PRIMARY KEY REFERENCES game_server_proxies ON DELETE CASCADE,
    id                 uuid NOT NULL,
    collection_id      uuid NOT NULL,
    saves_done         bigint NOT NULL DEFAULT 0,
    saves_total        bigint NOT NULL DEFAULT 0,
    -- Set by the transaction that changes the saves, so it is there exactly if they were restored.
    undo_collection_id uuid,
    failure            text NOT NULL DEFAULT ''
);
