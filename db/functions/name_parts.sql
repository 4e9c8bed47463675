-- The eight letters that follow each place in a name. Any part of the name begins one of them, or is covered by
-- several. Those at the very start are marked, as an earlier program's searches expect.
-- A body that is not in quotes finds fold_name with no search_path, which pg_restore does not set.
CREATE OR REPLACE FUNCTION name_parts(name text) RETURNS tsvector LANGUAGE sql IMMUTABLE STRICT COST 500
RETURN (SELECT array_to_tsvector(ARRAY(SELECT substr(l, generate_series(2, length(l)), 8)) || (chr(1) || left(l, 8)))
    FROM fold_name(name) l);
