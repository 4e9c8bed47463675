-- What name_parts must hold for a name to contain the search after its start, or also at it.
CREATE OR REPLACE FUNCTION name_search(search text, at_start boolean)
RETURNS tsquery LANGUAGE plpgsql IMMUTABLE STRICT AS $$
DECLARE
    l     text := fold_name(search);
    part  text;
    terms text[];
BEGIN
    FOR place IN 1 .. greatest(length(l) - 7, 1) LOOP
        part := replace(replace(substr(l, place, 8), chr(92), repeat(chr(92), 2)), '''', '''''')
            || CASE WHEN length(l) < 8 THEN ''':*' ELSE '''' END;
        terms := terms || ('(''' || part
            || CASE WHEN place = 1 AND at_start THEN '|''' || chr(1) || part ELSE '' END || ')');
    END LOOP;
    RETURN array_to_string(terms, '&')::tsquery;
END $$;
