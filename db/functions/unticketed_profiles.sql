-- The profiles whose players bring no ticket: by their build's newest revision, or by the one that it falls back to.
-- It is a function, which keeps its plan: as a view it would be planned again for each read of a proxy.
CREATE OR REPLACE FUNCTION unticketed_profiles() RETURNS text[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT f.name FROM build_revisions r JOIN builds b ON b.name = r.build JOIN profiles f ON f.build = b.name
        WHERE r.unticketed AND r.revision IN (
            b.revision, (SELECT max(e.revision) FROM build_revisions e
                WHERE e.build = b.name AND e.proven_at IS NOT NULL)));
END $$;
