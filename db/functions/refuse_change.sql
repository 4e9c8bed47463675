CREATE OR REPLACE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE check_violation USING MESSAGE = format('%s %s is %s and cannot become %s', TG_TABLE_NAME, OLD.id, OLD.state, NEW.state), CONSTRAINT = TG_NAME;
END $$;
