-- +goose Up

CREATE TABLE installation (
    id       uuid PRIMARY KEY,
    -- Signs link tokens. It is apart from WORLDTREE_SECRET so that changing that drops no game.
    link_key bytea NOT NULL
);
CREATE UNIQUE INDEX installation_is_one ON installation ((true));
INSERT INTO installation VALUES (gen_random_uuid(), uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid()));

-- Where each provider that is tied to one machine runs.
CREATE TABLE provider_places (
    provider text PRIMARY KEY,
    place    text NOT NULL,
    seen_at  timestamptz NOT NULL
);

CREATE TABLE builds (
    name     text PRIMARY KEY,
    revision integer NOT NULL
);

CREATE TABLE build_revisions (
    build      text NOT NULL REFERENCES builds,
    revision   integer NOT NULL,
    spec       jsonb NOT NULL,
    created_at timestamptz NOT NULL,
    PRIMARY KEY (build, revision)
);

CREATE TABLE profiles (
    name  text PRIMARY KEY,
    build text NOT NULL REFERENCES builds,
    -- The first area's, shown for a proxy that has chosen none.
    map   text NOT NULL,
    -- All that its areas can hold.
    seats integer NOT NULL,
    spec  jsonb NOT NULL
);

CREATE TABLE game_server_proxies (
    id                     uuid PRIMARY KEY,
    code                   text NOT NULL,
    name                   text NOT NULL CONSTRAINT proxy_name_fits CHECK (char_length(name) BETWEEN 1 AND 100),
    description            text NOT NULL,
    profile                text NOT NULL REFERENCES profiles,
    mode                   text NOT NULL,
    map                    text NOT NULL,
    region                 text NOT NULL,
    owner                  text NOT NULL,
    public                 boolean NOT NULL,
    password_hash          text NOT NULL,
    closed                 boolean NOT NULL DEFAULT false,
    always_on              boolean NOT NULL,
    ends_with_collection   boolean NOT NULL,
    ends_with_any_instance boolean NOT NULL,
    -- JSON, kept as bytes because jsonb would reorder keys and refuse \u0000.
    data                   bytea,
    max_players            integer NOT NULL CONSTRAINT proxy_cap_is_sane CHECK (max_players >= 0),
    -- Rises with every change. A ticket issued before access_revision admits nobody.
    revision               bigint NOT NULL DEFAULT 1,
    access_revision        bigint NOT NULL DEFAULT 1,
    -- Rises with each collection. Saves carry the era that wrote them.
    era                    integer NOT NULL DEFAULT 0,
    request_key            bytea UNIQUE,
    request_digest         bytea,
    created_at             timestamptz NOT NULL,
    ended_at               timestamptz
);
CREATE UNIQUE INDEX proxy_code ON game_server_proxies (lower(code));
CREATE INDEX proxies_by_age ON game_server_proxies (created_at, id);
CREATE INDEX proxies_by_name ON game_server_proxies ((lower(name) COLLATE "C"), id);
CREATE INDEX proxies_by_owner ON game_server_proxies (owner, created_at, id) WHERE owner <> '';

CREATE TABLE game_server_collections (
    id           uuid PRIMARY KEY,
    proxy_id     uuid NOT NULL REFERENCES game_server_proxies,
    era          integer NOT NULL,
    state        text NOT NULL DEFAULT 'starting'
        CONSTRAINT collection_state CHECK (state IN ('starting', 'running', 'stopping', 'archived')),
    reason       text NOT NULL DEFAULT '',
    peak_players integer NOT NULL DEFAULT 0,
    started_at   timestamptz NOT NULL,
    idle_since   timestamptz,
    archived_at  timestamptz,
    CONSTRAINT collection_archived_at CHECK ((state = 'archived') = (archived_at IS NOT NULL)),
    UNIQUE (proxy_id, era)
);
CREATE UNIQUE INDEX one_live_collection_per_proxy ON game_server_collections (proxy_id) WHERE state <> 'archived';
CREATE INDEX collections_by_age ON game_server_collections (started_at, id);

CREATE TABLE game_server_containers (
    id             uuid PRIMARY KEY,
    proxy_id       uuid NOT NULL REFERENCES game_server_proxies,
    collection_id  uuid NOT NULL REFERENCES game_server_collections,
    build          text NOT NULL,
    build_revision integer NOT NULL,
    state          text NOT NULL DEFAULT 'requested'
        CONSTRAINT container_state CHECK (state IN ('requested', 'running', 'stopping', 'gone')),
    provider       text NOT NULL DEFAULT '',
    provider_id    text NOT NULL DEFAULT '',
    host           text NOT NULL DEFAULT '',
    ports          jsonb NOT NULL DEFAULT '{}',
    reason         text NOT NULL DEFAULT '',
    created_at     timestamptz NOT NULL,
    -- When the last Start began. While retry_at is set, that Start found no capacity and none is under way.
    attempt_at     timestamptz NOT NULL,
    retry_at       timestamptz,
    stopping_at    timestamptz,
    ended_at       timestamptz,
    CONSTRAINT container_ended_at CHECK ((state = 'gone') = (ended_at IS NOT NULL)),
    CONSTRAINT running_container_is_placed CHECK (state <> 'running' OR provider <> ''),
    FOREIGN KEY (build, build_revision) REFERENCES build_revisions
);
CREATE INDEX live_containers ON game_server_containers (proxy_id) WHERE state <> 'gone';
CREATE INDEX containers_by_proxy ON game_server_containers (proxy_id, created_at, id);
CREATE INDEX containers_by_collection ON game_server_containers (collection_id);
CREATE INDEX containers_by_age ON game_server_containers (created_at, id);

CREATE TABLE game_server_instances (
    id            uuid PRIMARY KEY,
    proxy_id      uuid NOT NULL REFERENCES game_server_proxies,
    collection_id uuid NOT NULL REFERENCES game_server_collections,
    container_id  uuid NOT NULL REFERENCES game_server_containers,
    zone          text NOT NULL,
    kind          text NOT NULL CONSTRAINT instance_kind CHECK (kind IN ('area', 'dungeon')),
    shard         integer NOT NULL,
    map           text NOT NULL,
    max_players   integer NOT NULL CONSTRAINT instance_has_seats CHECK (max_players > 0),
    soft_cap      integer NOT NULL,
    -- Whose dungeon this is, and who was in that group when it was started.
    claim         text NOT NULL,
    members       text[] NOT NULL,
    state         text NOT NULL DEFAULT 'starting'
        CONSTRAINT instance_state CHECK (state IN ('starting', 'ready', 'draining', 'stopped', 'failed')),
    -- Counts its links. Only the newest may admit and save.
    link          integer NOT NULL DEFAULT 0,
    linked        boolean NOT NULL DEFAULT false,
    seen_at       timestamptz,
    connection    jsonb,
    provider_id   text NOT NULL DEFAULT '',
    reason        text NOT NULL DEFAULT '',
    -- Whether the game ended it by saying `done`.
    done          boolean NOT NULL DEFAULT false,
    created_at    timestamptz NOT NULL,
    ready_at      timestamptz,
    drain_at      timestamptz,
    drain_until   timestamptz,
    ended_at      timestamptz,
    CONSTRAINT instance_ended_at CHECK ((state IN ('stopped', 'failed')) = (ended_at IS NOT NULL)),
    CONSTRAINT ready_instance_is_reachable CHECK (state <> 'ready' OR (connection IS NOT NULL AND ready_at IS NOT NULL)),
    CONSTRAINT draining_instance_has_deadline CHECK (state <> 'draining' OR (drain_at IS NOT NULL AND drain_until IS NOT NULL)),
    CONSTRAINT dungeon_is_claimed CHECK ((kind = 'dungeon') = (claim <> ''))
) WITH (fillfactor = 80);
CREATE UNIQUE INDEX one_live_instance_per_channel ON game_server_instances (proxy_id, zone, shard) WHERE ended_at IS NULL;
CREATE INDEX instances_by_collection ON game_server_instances (collection_id, ended_at);
CREATE INDEX instances_by_container ON game_server_instances (container_id);
CREATE INDEX instances_by_proxy ON game_server_instances (proxy_id, created_at, id);
CREATE INDEX instances_by_age ON game_server_instances (created_at, id);

-- +goose StatementBegin
CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE check_violation USING MESSAGE = format('%s %s is %s and cannot become %s', TG_TABLE_NAME, OLD.id, OLD.state, NEW.state), CONSTRAINT = TG_NAME;
END $$;
-- +goose StatementEnd

CREATE TRIGGER collection_only_moves_on BEFORE UPDATE ON game_server_collections FOR EACH ROW
WHEN (OLD.state = 'archived' OR (OLD.state = 'stopping' AND NEW.state IN ('starting', 'running')))
EXECUTE FUNCTION refuse_change();

CREATE TRIGGER instance_only_moves_on BEFORE UPDATE ON game_server_instances FOR EACH ROW
WHEN (OLD.ended_at IS NOT NULL OR (OLD.state = 'draining' AND NEW.state IN ('starting', 'ready')))
EXECUTE FUNCTION refuse_change();

CREATE TRIGGER container_only_moves_on BEFORE UPDATE ON game_server_containers FOR EACH ROW
WHEN (OLD.state = 'gone' OR (OLD.state = 'stopping' AND NEW.state IN ('requested', 'running')))
EXECUTE FUNCTION refuse_change();

-- The proxies that the loop must look at. A sleeping proxy has no row. Every transaction that
-- changes a proxy, collection or instance's state locks its row here first.
CREATE TABLE agenda (
    proxy_id     uuid PRIMARY KEY REFERENCES game_server_proxies,
    mark         bigint NOT NULL DEFAULT 0,
    due_at       timestamptz NOT NULL,
    epoch        bigint NOT NULL DEFAULT 0,
    leased_until timestamptz NOT NULL DEFAULT 'epoch',
    backoff      jsonb NOT NULL DEFAULT '{}'
);
CREATE INDEX agenda_by_due ON agenda (due_at);
CREATE SEQUENCE agenda_epoch;

-- Player counts for the browser, of the proxies that have any.
CREATE TABLE occupancy (
    proxy_id uuid PRIMARY KEY REFERENCES game_server_proxies,
    players  integer NOT NULL CONSTRAINT occupied CHECK (players > 0)
);
CREATE INDEX occupancy_by_players ON occupancy (players, proxy_id);

CREATE VIEW proxy_views AS
SELECT p.id, p.code, p.name, p.description, p.profile, p.mode,
       coalesce(nullif(p.map, ''), (SELECT f.map FROM profiles f WHERE f.name = p.profile))::text AS map,
       p.region, p.owner, p.public, (p.password_hash <> '')::boolean AS has_password, p.closed, p.always_on,
       p.ends_with_collection, p.ends_with_any_instance, p.data, p.max_players, p.created_at, p.ended_at,
       (CASE WHEN p.ended_at IS NOT NULL THEN 'ended' ELSE coalesce(c.state, 'sleeping') END)::text AS state,
       coalesce(o.players, 0)::integer AS players, c.id AS collection_id
FROM game_server_proxies p
LEFT JOIN game_server_collections c ON c.proxy_id = p.id AND c.state <> 'archived'
LEFT JOIN occupancy o ON o.proxy_id = p.id;

CREATE TABLE audit_log (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at       timestamptz NOT NULL,
    actor    text NOT NULL,
    role     text NOT NULL,
    action   text NOT NULL,
    proxy_id uuid,
    detail   jsonb NOT NULL
);
CREATE INDEX audit_by_proxy ON audit_log (proxy_id, id);
