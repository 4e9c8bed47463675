-- +goose Up

-- A world whose build is behind the gateway. port is the one that players dial, or 0 if it shares one.
CREATE TABLE addresses (
    proxy_id uuid PRIMARY KEY REFERENCES game_server_proxies ON DELETE CASCADE,
    build text NOT NULL,
    revision integer NOT NULL,
    protocol text NOT NULL,
    port integer NOT NULL
);

-- A world keeps its ports when it ends or leaves the gateway, until the range has no others.
CREATE TABLE gateway_ports (
    port integer PRIMARY KEY CONSTRAINT gateway_port_is_one CHECK (port BETWEEN 1 AND 65535),
    proxy_id uuid NOT NULL REFERENCES game_server_proxies ON DELETE CASCADE,
    names text[] NOT NULL
);
CREATE INDEX gateway_ports_of_proxy ON gateway_ports (proxy_id);

CREATE VIEW address_ports AS
SELECT g.proxy_id, jsonb_object_agg(n.name, g.port)::jsonb AS ports
FROM gateway_ports g, unnest(g.names) n (name) GROUP BY g.proxy_id;

-- One run of a gateway. batch numbers the last traffic that was added up.
CREATE TABLE gateways (
    id uuid PRIMARY KEY,
    name text NOT NULL,
    address text NOT NULL,
    version text NOT NULL,
    state text NOT NULL CONSTRAINT gateway_state CHECK (state IN ('ready', 'draining', 'stopped', 'failed')),
    listening integer NOT NULL,
    fault text NOT NULL,
    batch bigint NOT NULL DEFAULT 0,
    started_at timestamptz NOT NULL,
    seen_at timestamptz NOT NULL
);

-- A join from an address lets that address connect as the player, while revision is not below the proxy's
-- access_revision.
CREATE TABLE grants (
    proxy_id uuid NOT NULL REFERENCES game_server_proxies ON DELETE CASCADE,
    address text NOT NULL,
    player text NOT NULL,
    revision bigint NOT NULL,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (proxy_id, address, player)
);
CREATE INDEX grants_of_player ON grants (proxy_id, player);
CREATE INDEX grants_by_expiry ON grants (expires_at);

-- What the gateways relay. player is empty for a client with no grant. A visit is the connection of a player who
-- brings no ticket, and a counted one stands for them in the instance's count.
CREATE TABLE gateway_connections (
    gateway_id uuid NOT NULL REFERENCES gateways ON DELETE CASCADE,
    number bigint NOT NULL,
    proxy_id uuid NOT NULL,
    instance_id uuid NOT NULL REFERENCES game_server_instances ON DELETE CASCADE,
    network text NOT NULL,
    address text NOT NULL,
    player text NOT NULL,
    visit boolean NOT NULL,
    counted boolean NOT NULL,
    cut boolean NOT NULL DEFAULT false,
    opened_at timestamptz NOT NULL,
    PRIMARY KEY (gateway_id, number)
);
CREATE INDEX gateway_connections_of_proxy ON gateway_connections (proxy_id, address);
CREATE INDEX gateway_connections_of_instance ON gateway_connections (instance_id);

CREATE VIEW open_connections AS
SELECT c.* FROM gateway_connections c
JOIN gateways g ON g.id = c.gateway_id AND g.state IN ('ready', 'draining')
JOIN game_server_instances i ON i.id = c.instance_id AND i.state IN ('ready', 'draining')
WHERE NOT c.cut;

CREATE TABLE traffic (
    proxy_id uuid PRIMARY KEY REFERENCES game_server_proxies ON DELETE CASCADE,
    connections bigint NOT NULL,
    bytes_in bigint NOT NULL,
    bytes_out bigint NOT NULL
) WITH (fillfactor = 70);

-- Where the game itself listens, if connection names the gateway.
ALTER TABLE game_server_instances ADD COLUMN direct jsonb;

CREATE OR REPLACE VIEW proxy_views AS
SELECT p.id, p.code, p.name, p.description, p.profile, p.mode,
       coalesce(nullif(p.map, ''), (SELECT f.map FROM profiles f WHERE f.name = p.profile))::text AS map,
       p.region, p.owner, p.public, (p.password_hash <> '')::boolean AS has_password, p.closed, p.always_on,
       p.ends_with_collection, p.ends_with_any_instance, p.data, p.max_players, p.created_at, p.ended_at,
       (CASE WHEN p.ended_at IS NOT NULL THEN 'ended' ELSE coalesce(c.state, 'sleeping') END)::text AS state,
       coalesce(o.players, 0)::integer AS players, c.id AS collection_id, p.allow_list,
       (p.profile = ANY ((SELECT unticketed_profiles())::text[]))::boolean AS unticketed,
       least(nullif(p.max_players, 0), (SELECT f.seats FROM profiles f WHERE f.name = p.profile))::integer AS capacity,
       coalesce(a.protocol, '')::text AS gateway_protocol, coalesce(a.port, 0)::integer AS gateway_port
FROM game_server_proxies p
LEFT JOIN game_server_collections c ON c.proxy_id = p.id AND c.state <> 'archived'
LEFT JOIN occupancy o ON o.proxy_id = p.id
LEFT JOIN addresses a ON a.proxy_id = p.id AND p.ended_at IS NULL;
