-- What users wrote is bytea, never jsonb or text: those refuse \u0000 and round large numbers.
-- There are no foreign keys between a run and its rows: one package writes them all, in one commit.

-- +goose Up
CREATE TABLE assemblies (
    hash        text PRIMARY KEY,
    kit_version text NOT NULL,
    body        bytea NOT NULL,
    retired_at  timestamptz
);

CREATE TABLE instance (
    singleton boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    assembly  text NOT NULL REFERENCES assemblies
);

-- A step that does not end its run changes no indexed column, and the free space lets Postgres
-- update the row in place.
CREATE TABLE runs (
    id         uuid PRIMARY KEY,
    workflow   text NOT NULL,
    assembly   text NOT NULL,
    status     text NOT NULL,
    version    bigint NOT NULL, -- the seq of its last step
    open_gates bigint NOT NULL,
    started_at timestamptz NOT NULL,
    stepped_at timestamptz NOT NULL,
    ended_at   timestamptz,
    started_by bytea NOT NULL,
    trace      text NOT NULL, -- the traceparent of its start
    reason     bytea NOT NULL,
    snapshot   bytea NOT NULL
) WITH (fillfactor = 85);
CREATE INDEX runs_by_start ON runs (workflow, status, started_at, id);
CREATE INDEX runs_by_assembly ON runs (assembly, ended_at);

CREATE TABLE steps (
    run_id   uuid NOT NULL,
    seq      bigint NOT NULL,
    event_id uuid NOT NULL,
    at       timestamptz NOT NULL,
    txid     xid8 NOT NULL DEFAULT pg_current_xact_id(), -- a Workflow's feed reads by it
    workflow text NOT NULL,
    cause    text NOT NULL,
    digest   bytea NOT NULL, -- of the request's body, where an Idempotency-Key came with it
    record   bytea NOT NULL, -- who did what
    payload  bytea NOT NULL, -- what users wrote
    PRIMARY KEY (run_id, seq)
);
CREATE UNIQUE INDEX steps_by_event ON steps (run_id, event_id);
CREATE INDEX steps_answers ON steps (run_id, seq) WHERE cause = 'answer';
CREATE INDEX steps_by_commit ON steps (workflow, txid);

-- An index of the Gates that snapshots hold open.
CREATE TABLE gates (
    opening   text COLLATE "C" PRIMARY KEY,
    run_id    uuid NOT NULL,
    workflow  text NOT NULL,
    name      text NOT NULL,
    opened_at timestamptz NOT NULL,
    listener  text NOT NULL, -- its Workflow and slot; empty if it hears no Hook
    key       bytea NOT NULL -- the SHA-256 of its key
);
CREATE INDEX gates_inbox ON gates (workflow, name, opened_at, opening);
CREATE INDEX gates_by_key ON gates (listener, key) WHERE listener <> '';

-- The ledger. A row goes intent, then settled; or intent, stopping, then aborted.
CREATE TABLE effects (
    id           text COLLATE "C" PRIMARY KEY,
    run_id       uuid NOT NULL,
    slot         text NOT NULL,
    kind         text NOT NULL,
    state        text NOT NULL,
    idempotent   boolean NOT NULL,
    timeout_ms   bigint NOT NULL,
    trace        text NOT NULL,
    attempt      bigint NOT NULL, -- raised each time that the row moves to another boot
    boot         text NOT NULL, -- empty until an effector is ready
    address      text NOT NULL,
    not_after    bigint NOT NULL,
    may_have_run boolean NOT NULL DEFAULT false, -- at a boot that the row has left, or as it was stopped
    outcome      text NOT NULL DEFAULT '',
    request      bytea NOT NULL -- emptied once it will never be sent again
);
CREATE INDEX effects_by_run ON effects (run_id);

-- Timers, Effects and deliveries that some replica must see to. Taking a row raises its lease
-- and puts due_at at the lease's end, so work whose holder died simply falls due again.
CREATE SEQUENCE leases START 2; -- 0 is no lease, and 1 is that of the replica that wrote the row
CREATE TABLE work (
    kind   text NOT NULL,
    id     text COLLATE "C" NOT NULL,
    lane   text NOT NULL, -- rows that pile up together, such as one Workflow's timers
    due_at timestamptz NOT NULL,
    lease  bigint NOT NULL,
    PRIMARY KEY (kind, id)
) WITH (autovacuum_vacuum_scale_factor = 0.02);
-- Partial only so that a look-up by id, planned while the table is empty, cannot choose it.
CREATE INDEX work_by_due ON work (kind, lane, due_at) WHERE due_at > 'epoch';

-- The Hooks' log. A claimed line is also what makes a later copy a repeat.
CREATE TABLE deliveries (
    id           uuid PRIMARY KEY,
    origin       uuid NOT NULL, -- the delivery that it replays, and otherwise its own id
    hook         text NOT NULL,
    at           timestamptz NOT NULL,
    line         text NOT NULL,
    status       bigint NOT NULL,
    claimed      boolean NOT NULL,
    delivery     text NOT NULL,
    digest       text NOT NULL,
    kind         text NOT NULL,
    key          text NOT NULL,
    on_behalf_of text NOT NULL,
    reached      text NOT NULL DEFAULT '', -- the last opening that a pending fan-in has asked
    detail       bytea NOT NULL,
    outcome      bytea NOT NULL,
    payload      bytea NOT NULL
);
-- Each is one expression. Given two columns, a plan made while the table is small may search any
-- index by hook alone, and then reads all of a Hook's deliveries for each new one.
CREATE UNIQUE INDEX deliveries_by_id ON deliveries ((hook || '/' || delivery)) WHERE claimed;
CREATE UNIQUE INDEX deliveries_by_digest ON deliveries ((hook || '/' || digest)) WHERE claimed;
CREATE INDEX deliveries_by_hook ON deliveries (hook, at);
CREATE INDEX deliveries_by_time ON deliveries (at);
