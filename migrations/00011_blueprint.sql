-- +goose Up

-- Which builds each host runs. It is one row, since the order of its rules matters.
CREATE TABLE blueprint (
    sole     boolean PRIMARY KEY DEFAULT true CHECK (sole),
    revision bigint NOT NULL,
    rules    jsonb NOT NULL
);
INSERT INTO blueprint (revision, rules) VALUES (1, '[]');
