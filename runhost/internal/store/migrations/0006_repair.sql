-- +goose Up
-- Each Assembly that a run has left. Its steps before seq ran under that one.
CREATE TABLE moves (
    run_id   uuid NOT NULL,
    seq      bigint NOT NULL,
    assembly text NOT NULL,
    effects  text[] NOT NULL, -- those that were under way, and still need that Assembly's fence
    PRIMARY KEY (run_id, seq)
);
CREATE INDEX moves_by_assembly ON moves (assembly, (effects <> '{}'));

-- Set for an Effect that is not sent while a call that its run has stopped is still going on.
ALTER TABLE effects ADD COLUMN waits boolean NOT NULL DEFAULT false;
