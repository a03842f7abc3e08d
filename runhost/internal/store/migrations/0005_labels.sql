-- +goose Up
-- An index of the labels that snapshots hold. A row outlives its run, with the status 'expired', for
-- as long as the audit log has the run's payloads, so that a purge by label still finds those.
CREATE TABLE labels (
    run_id     uuid NOT NULL,
    label      bytea NOT NULL, -- name=value
    workflow   text NOT NULL,
    status     text NOT NULL,
    started_at timestamptz NOT NULL,
    PRIMARY KEY (run_id, label)
);
CREATE INDEX labels_by_value ON labels (label, workflow, status, started_at, run_id);
CREATE INDEX labels_expired ON labels (started_at) WHERE status = 'expired';

-- The runs with an Effect that may or may not have gone out. An index on effects would make every
-- Effect's end write index entries.
CREATE TABLE doubts (
    run_id     uuid PRIMARY KEY,
    workflow   text NOT NULL,
    started_at timestamptz NOT NULL
);
CREATE INDEX doubts_by_start ON doubts (workflow, started_at, run_id);

-- +goose StatementBegin
CREATE FUNCTION note_doubt() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO doubts SELECT id, workflow, started_at FROM runs WHERE id = NEW.run_id ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER in_doubt AFTER UPDATE ON effects FOR EACH ROW
WHEN (NEW.outcome = 'unknown' OR NEW.state = 'aborted' AND NEW.may_have_run) EXECUTE FUNCTION note_doubt();

INSERT INTO doubts
SELECT id, workflow, started_at FROM runs
WHERE id IN (SELECT run_id FROM effects WHERE outcome = 'unknown' OR state = 'aborted' AND may_have_run);

-- A line is the live runs of one Workflow and concurrency key: those that hold a slot, and then
-- those that wait. A run joins it, or takes a slot, only under the line's advisory lock.
CREATE TABLE slots (
    run_id    uuid PRIMARY KEY,
    line      text COLLATE "C" NOT NULL, -- the SHA-256 of the Workflow and the key
    place     bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    workflow  text NOT NULL,
    held      boolean NOT NULL,
    own_limit bigint NOT NULL, -- holds if the current Assembly sets none
    displaces boolean NOT NULL, -- it started under overlap: cancel
    leaving   boolean NOT NULL DEFAULT false -- it is cleaning up
);
CREATE INDEX slots_by_line ON slots (line, place);
CREATE INDEX slots_awaited ON slots (workflow, line) WHERE NOT held;
