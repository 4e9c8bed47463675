-- +goose Up

-- The machines that run `worldtree host`.
CREATE TABLE hosts (
    name      text COLLATE "C" PRIMARY KEY,
    provider  text NOT NULL,
    region    text NOT NULL,
    address   text NOT NULL,
    ping_port integer NOT NULL,
    version   text NOT NULL,
    platform  text NOT NULL,
    -- What an admin has made of it.
    mode      text NOT NULL DEFAULT 'active' CONSTRAINT host_mode CHECK (mode IN ('active', 'cordoned', 'draining', 'revoked')),
    -- Names its newest connection. Only that one gets orders and is believed.
    session   uuid NOT NULL,
    connected boolean NOT NULL,
    seen_at   timestamptz NOT NULL,
    -- Its last report, without the containers.
    report    jsonb NOT NULL DEFAULT '{}'
);

-- A container is ordered until it has an exit or is stopped. Its row goes once it is stopped and its host no longer has it.
CREATE TABLE host_containers (
    host       text COLLATE "C" NOT NULL REFERENCES hosts ON DELETE CASCADE,
    id         uuid NOT NULL,
    provider   text NOT NULL,
    build      text NOT NULL,
    address    text NOT NULL,
    port_count integer NOT NULL,
    -- How to start it, as JSON. It holds a link token, so it is kept only until the host has answered.
    start      bytea,
    ports      jsonb NOT NULL DEFAULT '{}',
    exit       text NOT NULL DEFAULT '',
    no_room    boolean NOT NULL DEFAULT false,
    stopped    boolean NOT NULL DEFAULT false,
    ordered_at timestamptz NOT NULL,
    PRIMARY KEY (host, id),
    CONSTRAINT only_an_order_holds_a_token CHECK (start IS NULL OR (exit = '' AND NOT stopped))
);

CREATE VIEW host_views AS
SELECT h.*,
       (SELECT count(*) FROM host_containers k WHERE k.host = h.name AND k.exit = '' AND NOT k.stopped)::integer AS containers,
       (SELECT count(*) FROM host_containers k JOIN game_server_instances i ON i.container_id = k.id AND i.ended_at IS NULL
        JOIN visits v ON v.instance_id = i.id AND v.closed_at IS NULL WHERE k.host = h.name AND NOT k.stopped)::integer AS players
FROM hosts h;
