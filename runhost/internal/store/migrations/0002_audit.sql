-- +goose Up
CREATE TABLE audit (
    workflow text NOT NULL, -- empty for an act on the Instance itself
    at       timestamptz NOT NULL,
    id       uuid NOT NULL,
    run_id   uuid NOT NULL, -- all zeros where there is no run
    act      text NOT NULL,
    caller   text NOT NULL, -- each name that a filter may call the Caller by, a line each
    record   bytea NOT NULL, -- who did what
    payload  bytea NOT NULL, -- what users wrote
    PRIMARY KEY (workflow, at, id)
);
CREATE INDEX audit_by_run ON audit (run_id, at, id);
CREATE INDEX audit_by_caller ON audit (caller, workflow, at, id);

-- An entry never changes, and goes only when the transaction declares a retention that it has outlived.
-- +goose StatementBegin
CREATE FUNCTION audit_is_append_only() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'DELETE' AND OLD.at < nullif(current_setting('jr2.audit_before', true), '')::timestamptz THEN
        RETURN OLD;
    END IF;
    RAISE EXCEPTION 'the audit log is append-only';
END $$;
-- +goose StatementEnd
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE ON audit FOR EACH ROW EXECUTE FUNCTION audit_is_append_only();
CREATE TRIGGER never_emptied BEFORE TRUNCATE ON audit FOR EACH STATEMENT EXECUTE FUNCTION audit_is_append_only();

-- How many of a Caller's attempts have been refused in its current period.
CREATE TABLE refusals (
    caller   text PRIMARY KEY,
    until    timestamptz NOT NULL,
    attempts bigint NOT NULL
);
