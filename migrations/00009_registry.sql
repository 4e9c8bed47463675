-- +goose Up

-- Game servers that somebody else started, and that wait to be allocated.
CREATE TABLE registry_servers (
    address        text PRIMARY KEY,
    serial         bigint NOT NULL GENERATED ALWAYS AS IDENTITY, -- lower is older
    provider       text NOT NULL,
    region         text NOT NULL,
    priority       integer NOT NULL,
    attributes     jsonb NOT NULL,
    ports          jsonb NOT NULL,
    callback_url   text NOT NULL,
    callback_token text NOT NULL,
    subject        text NOT NULL -- of the token that registered it
);
CREATE INDEX registry_regions ON registry_servers (provider, region);

-- Apart from the server's row, so that a keep-alive writes little, changes no index,
-- and holds no lock that would make an allocation skip the server.
CREATE TABLE registry_leases (
    address    text PRIMARY KEY REFERENCES registry_servers ON DELETE CASCADE,
    timeout    integer NOT NULL,
    expires_at timestamptz NOT NULL
) WITH (fillfactor = 50);

-- A server stands in a line for each filter that it matches, so an allocation reads only the head of one.
CREATE TABLE registry_lines (
    line     uuid NOT NULL,
    priority integer NOT NULL,
    serial   bigint NOT NULL,
    address  text NOT NULL REFERENCES registry_servers ON DELETE CASCADE,
    PRIMARY KEY (line, priority, serial)
);
CREATE INDEX registry_lines_by_server ON registry_lines (address);

-- Servers that back a container.
CREATE TABLE registry_claims (
    provider_id  text PRIMARY KEY,
    provider     text NOT NULL,
    container_id text NOT NULL,
    instance_id  uuid NOT NULL,
    address      text NOT NULL,
    ports        jsonb NOT NULL,
    subject      text NOT NULL,
    link_within  integer NOT NULL, -- seconds
    assignment   jsonb,            -- for a server with no callback to collect
    replaced     boolean NOT NULL DEFAULT false -- a server has since registered at its address
);
CREATE INDEX registry_claims_by_address ON registry_claims (address);

-- Removes the first live server that has the attributes from the shortest of the lines, and returns it.
-- The settings keep a plan that was made for a small pool from scanning a large one.
-- +goose StatementBegin
CREATE FUNCTION registry_take(_lines uuid[], _attributes jsonb, _now timestamptz) RETURNS jsonb
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off AS $$
DECLARE
    _line uuid := _lines[1];
    _taken jsonb;
BEGIN
    IF cardinality(_lines) > 1 THEN
        SELECT n INTO _line FROM unnest(_lines) n
        ORDER BY (SELECT count(*) FROM (SELECT FROM registry_lines WHERE line = n LIMIT 64) head) LIMIT 1;
    END IF;
    DELETE FROM registry_servers taken WHERE address = (
        SELECT s.address FROM registry_lines l JOIN registry_servers s USING (address) JOIN registry_leases e USING (address)
        WHERE l.line = _line AND e.expires_at > _now AND s.attributes @> _attributes
        ORDER BY l.priority, l.serial LIMIT 1 FOR UPDATE OF s SKIP LOCKED)
    RETURNING to_jsonb(taken) || jsonb_build_object('timeout', (SELECT e.timeout FROM registry_leases e WHERE e.address = taken.address)) INTO _taken;
    RETURN _taken;
END $$;
-- +goose StatementEnd
