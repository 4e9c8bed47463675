-- name: PartyOf :one
SELECT p.id, p.code, p.create_key, p.touched_at, p.led_at,
    ARRAY(SELECT m.player FROM party_members m WHERE m.party_id = p.id ORDER BY m.arrival)::text[] AS members,
    ARRAY(SELECT player_name(m.player)
      FROM party_members m WHERE m.party_id = p.id ORDER BY m.arrival)::text[] AS names,
    coalesce((
        SELECT w.proxy_id::text FROM (SELECT m.player FROM party_members m WHERE m.party_id = p.id
                                      ORDER BY m.arrival LIMIT 1) leader, LATERAL (
            SELECT v.proxy_id, v.opened_at AS at FROM visits v WHERE v.player = leader.player AND v.closed_at IS NULL
            UNION ALL SELECT a.proxy_id, a.asked_at FROM party_asks a
            WHERE a.party_id = p.id AND a.asker = leader.player AND a.asked_at > now() - interval '2 minutes') w
        ORDER BY w.at DESC LIMIT 1), '')::text AS proxy_id
FROM parties p JOIN party_members me ON me.party_id = p.id
WHERE me.player = @player;

-- name: PartyLock :many
-- Locks the player's party and the one with the code, in one order for everybody.
SELECT p.id, p.code FROM parties p
WHERE p.code = @code OR p.id = (SELECT m.party_id FROM party_members m WHERE m.player = @player)
ORDER BY p.id FOR UPDATE;

-- name: PartyCreate :one
INSERT INTO parties (code, create_key, touched_at, led_at) VALUES (@code, @create_key, @now, @now) RETURNING id;

-- name: PartyTouch :exec
UPDATE parties SET touched_at = @now WHERE id = @id;

-- name: PartyLed :exec
UPDATE parties SET touched_at = @now, led_at = @now WHERE id = @id;

-- name: PartyPromote :exec
UPDATE party_members m SET arrival = (SELECT min(o.arrival) - 1 FROM party_members o WHERE o.party_id = m.party_id)
WHERE m.player = @player;

-- name: PlayedSince :one
SELECT EXISTS (SELECT FROM visits WHERE player = @player AND (closed_at IS NULL OR closed_at > @since::timestamptz));

-- name: PartyRecode :exec
UPDATE parties SET code = @code WHERE id = @id;

-- name: PartyDelete :exec
DELETE FROM parties WHERE id = @id;

-- name: PartySweep :exec
DELETE FROM parties WHERE id = ANY (ARRAY(
    SELECT old.id FROM parties old WHERE old.touched_at < @before
    ORDER BY old.touched_at LIMIT 10 FOR UPDATE SKIP LOCKED
));

-- name: PartySize :one
SELECT count(*) FROM party_members WHERE party_id = @party_id;

-- name: PartyAdd :exec
INSERT INTO party_members (party_id, player) VALUES (@party_id, @player);

-- name: PartyRemove :exec
DELETE FROM party_members WHERE player = @player;

-- name: PartyAsk :exec
INSERT INTO party_asks (party_id, proxy_id, asker, asked_at) VALUES (@party_id, @proxy_id, @asker, @now)
ON CONFLICT (party_id, proxy_id, asker) DO UPDATE SET asked_at = excluded.asked_at;

-- name: PartyAsks :many
SELECT proxy_id, array_agg(asker)::text[] AS askers FROM party_asks WHERE party_id = @party_id GROUP BY proxy_id;

-- name: PartyForgetAsks :exec
DELETE FROM party_asks WHERE party_id = @party_id AND asked_at < @before;

-- name: PartyUninvite :many
-- Strikes a player from the party's dungeons that are still starting.
UPDATE game_server_instances i SET members = array_remove(i.members, @player::text)
FROM game_server_collections c
WHERE c.proxy_id = @proxy_id AND c.state <> 'archived' AND i.collection_id = c.id
    AND i.ended_at IS NULL AND i.state = 'starting' AND i.claim = @claim
RETURNING i.id;

-- name: PartyKick :exec
INSERT INTO party_kicks (party_id, player) VALUES (@party_id, @player) ON CONFLICT DO NOTHING;

-- name: PartyUnkick :exec
DELETE FROM party_kicks WHERE party_id = @party_id AND player = @player;

-- name: DungeonKnows :one
-- Whether a live dungeon of the claim was started for the player, or has had them.
SELECT EXISTS (
    SELECT FROM game_server_instances i WHERE i.claim = @claim AND i.claim <> '' AND i.ended_at IS NULL
    AND (@player::text = ANY (i.members)
        OR EXISTS (SELECT FROM visits v WHERE v.instance_id = i.id AND v.player = @player))
);

-- name: DungeonsExclude :many
-- Strikes a player from the live dungeons of a claim, which it locks in the order that admissions do.
UPDATE game_server_instances i SET members = array_remove(i.members, @player::text)
WHERE i.id = ANY (ARRAY(
    SELECT d.id FROM game_server_instances d WHERE d.claim = @claim AND d.claim <> '' AND d.ended_at IS NULL
    ORDER BY d.id FOR NO KEY UPDATE
))
RETURNING i.id, i.proxy_id;
