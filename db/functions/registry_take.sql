-- Removes the first live server that has the attributes from the shortest of the lines, and returns it.
-- The settings keep a plan that was made for a small pool from scanning a large one.
CREATE OR REPLACE FUNCTION registry_take(_lines uuid[], _attributes jsonb, _now timestamptz) RETURNS jsonb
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
