-- +goose Up

CREATE TABLE parties (
    id         uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    code       text NOT NULL UNIQUE,
    -- The Idempotency-Key of the call that made it, if any.
    create_key text NOT NULL,
    touched_at timestamptz NOT NULL
);
CREATE INDEX parties_by_touch ON parties (touched_at);

-- The member who arrived first leads.
CREATE TABLE party_members (
    player   text PRIMARY KEY,
    party_id uuid NOT NULL REFERENCES parties ON DELETE CASCADE,
    arrival  bigint GENERATED ALWAYS AS IDENTITY
);
CREATE INDEX party_members_in_order ON party_members (party_id, arrival);

-- Who has asked where for seats in the party's name, so that a member who goes can be taken out of that queue.
CREATE TABLE party_asks (
    party_id uuid NOT NULL REFERENCES parties ON DELETE CASCADE,
    proxy_id uuid NOT NULL,
    asker    text NOT NULL,
    asked_at timestamptz NOT NULL,
    PRIMARY KEY (party_id, proxy_id, asker)
);

-- +goose Down

DROP TABLE party_asks, party_members, parties;
