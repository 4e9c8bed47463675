-- Locks the instances and the saves of a batch of links' requests, which then run under these locks.
CREATE OR REPLACE FUNCTION lock_batch(_instances uuid[], _keys bigint[], _deadline timestamptz) RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off AS $$
BEGIN
    PERFORM FROM game_server_instances WHERE id = ANY (_instances) ORDER BY id FOR NO KEY UPDATE;
    PERFORM pg_advisory_xact_lock(k) FROM unnest(_keys) k;
    -- A batch that its sender has given up on must not land on top of later ones.
    IF clock_timestamp() > _deadline THEN
        RAISE query_canceled USING MESSAGE = 'the batch is past its deadline';
    END IF;
END $$;
