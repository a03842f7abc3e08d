-- +goose Up
-- What each run has dispatched. A row's work row, of the same id, starts its run or waits for it.
CREATE TABLE dispatches (
    id       text COLLATE "C" PRIMARY KEY,
    run_id   uuid NOT NULL,
    slot     text NOT NULL,
    at       timestamptz NOT NULL,
    trace    text NOT NULL,
    target   text NOT NULL, -- empty for this Instance
    sent     boolean NOT NULL DEFAULT false, -- a start may have reached the target
    callee   uuid NOT NULL, -- all zeros until it has a run
    existing boolean NOT NULL -- the run was there before
);
CREATE INDEX dispatches_by_run ON dispatches (run_id, at, id);
CREATE INDEX dispatches_by_callee ON dispatches (callee);

-- The items of Pools. A worker takes those of the lowest state first:
--   0 an earlier standing run gave it a worker, and its own run may be live
--   1 an earlier standing run could start no run for it
--   2 held
--   3 this standing run could start no run for it
--   4 it has a worker
--   5 a finite Pool's worker has ended
CREATE TABLE items (
    pool    text COLLATE "C" NOT NULL, -- a standing Pool's Workflow, or the id of a Pool in a run
    id      text COLLATE "C" NOT NULL,
    state   bigint NOT NULL,
    place   bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    run_id  uuid NOT NULL, -- it goes with this run: a finite Pool's, or the one that it was given
    origin  uuid NOT NULL, -- the delivery that brought it, if any
    arrival bytea NOT NULL,
    reason  bytea NOT NULL DEFAULT '',
    value   bytea NOT NULL, -- in state 5, the worker's result
    PRIMARY KEY (pool, id)
) WITH (autovacuum_vacuum_scale_factor = 0.02);
-- Partial only so that a look-up by id, planned while the table is empty, cannot choose it.
CREATE INDEX items_in_order ON items (pool, state, place) WHERE place > 0;
CREATE INDEX items_by_run ON items (run_id);

CREATE TABLE pools (
    workflow text COLLATE "C" PRIMARY KEY,
    run_id   uuid NOT NULL DEFAULT '00000000-0000-0000-0000-000000000000', -- its live run, or else its last
    paused   text NOT NULL DEFAULT '',
    streak   bigint NOT NULL DEFAULT 0, -- the runs in a row before that one which ended badly, and started nothing
    rereads  bigint NOT NULL DEFAULT 0 -- that deliveries have asked for
);

CREATE TABLE schedules (
    name    text COLLATE "C" PRIMARY KEY,
    line    text NOT NULL, -- its cron and timezone
    through timestamptz NOT NULL, -- every tick up to then is dealt with
    last    text NOT NULL DEFAULT '',
    run_id  uuid NOT NULL DEFAULT '00000000-0000-0000-0000-000000000000',
    missed  bigint NOT NULL DEFAULT 0
);

CREATE TABLE charts (
    name text COLLATE "C" PRIMARY KEY, -- wrapper/name
    body bytea NOT NULL
);

ALTER TABLE items ALTER id SET STATISTICS 0, ALTER value SET STATISTICS 0, ALTER reason SET STATISTICS 0;
ALTER TABLE runs ALTER started_by SET STATISTICS 0;
