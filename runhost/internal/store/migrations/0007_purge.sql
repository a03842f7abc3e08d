-- +goose Up
-- The deliveries that were about a run, and that it did not take: it refused or ignored them, or
-- their trigger found it already there.
CREATE TABLE mentions (
    run_id uuid NOT NULL,
    origin uuid NOT NULL,
    PRIMARY KEY (run_id, origin)
);

-- The keys under which each run has read mail, and from what time.
CREATE TABLE mailboxes (
    run_id   uuid NOT NULL,
    listener text NOT NULL,
    key      bytea NOT NULL,
    since    timestamptz NOT NULL,
    PRIMARY KEY (run_id, listener, key)
);
CREATE INDEX mailboxes_by_key ON mailboxes (key, listener);

CREATE INDEX deliveries_replayed ON deliveries (origin) WHERE origin <> id;

-- The deliveries of purged runs that have yet to be erased.
CREATE TABLE erasures (
    run_id uuid NOT NULL,
    origin uuid NOT NULL,
    unread boolean NOT NULL, -- it is only mail under the run's key
    PRIMARY KEY (run_id, origin)
);

-- A purged run leaves its steps as empty rows until its retention ends. Their keys refuse a repeat of
-- its start, and any step that was computed before the purge.
CREATE TABLE purged (
    run_id   uuid PRIMARY KEY,
    ended_at timestamptz NOT NULL
);
CREATE INDEX purged_by_end ON purged (ended_at);

-- The one change that an entry allows: a declared purge erases the payload, once its run is gone.
-- +goose StatementBegin
CREATE OR REPLACE FUNCTION audit_is_append_only() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    erased audit;
BEGIN
    IF TG_OP = 'DELETE' AND OLD.at < nullif(current_setting('jr2.audit_before', true), '')::timestamptz THEN
        RETURN OLD;
    END IF;
    IF TG_OP = 'UPDATE' AND current_setting('jr2.purging', true) = 'on' THEN
        erased := OLD;
        erased.payload := '{"erased":true}';
        IF NEW = erased AND NOT EXISTS (SELECT FROM runs WHERE id = OLD.run_id) THEN
            RETURN NEW;
        END IF;
    END IF;
    RAISE EXCEPTION 'the audit log is append-only';
END $$;
-- +goose StatementEnd

-- The planner's statistics keep sample values, which would outlive a purge.
ALTER TABLE runs ALTER snapshot SET STATISTICS 0, ALTER reason SET STATISTICS 0;
ALTER TABLE steps ALTER payload SET STATISTICS 0;
ALTER TABLE audit ALTER payload SET STATISTICS 0;
ALTER TABLE effects ALTER request SET STATISTICS 0;
ALTER TABLE deliveries ALTER payload SET STATISTICS 0, ALTER outcome SET STATISTICS 0, ALTER detail SET STATISTICS 0;
ALTER TABLE entries ALTER text SET STATISTICS 0, ALTER state SET STATISTICS 0;
ALTER TABLE messages ALTER body SET STATISTICS 0;
ALTER TABLE labels ALTER label SET STATISTICS 0;
