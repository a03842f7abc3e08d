-- +goose Up
-- Deliveries under the keys of Gate slots that have `since`.
CREATE TABLE mail (
    listener text NOT NULL,
    key      bytea NOT NULL,
    at       timestamptz NOT NULL,
    delivery uuid NOT NULL,
    PRIMARY KEY (listener, key, at, delivery)
);
CREATE INDEX mail_by_delivery ON mail (delivery);

-- The deliveries that each run has taken, at any Gate or as its start.
CREATE TABLE takes (
    run_id uuid NOT NULL,
    origin uuid NOT NULL,
    PRIMARY KEY (run_id, origin)
);

-- Fails a commit whose premise no longer holds, so that it is computed again.
-- +goose StatementBegin
CREATE FUNCTION still_true(premise boolean) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF NOT premise THEN
        RAISE serialization_failure;
    END IF;
END $$;
-- +goose StatementEnd
