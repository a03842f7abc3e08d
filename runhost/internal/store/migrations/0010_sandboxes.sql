-- +goose Up
-- One row for each Workspace that a run has entered. Its work row, of the same id, renews its lease or releases it.
CREATE TABLE sandboxes (
    id         text COLLATE "C" PRIMARY KEY,
    name       text COLLATE "C" NOT NULL UNIQUE,
    run_id     uuid NOT NULL,
    workflow   text NOT NULL,
    path       bytea NOT NULL,
    created_at timestamptz NOT NULL,
    trace      text NOT NULL,
    spec       bytea NOT NULL,
    state      text NOT NULL DEFAULT 'held', -- then 'left' by its run, and then 'gone'
    placed     boolean NOT NULL DEFAULT false, -- it has existed, so it is never made again
    phase      text NOT NULL DEFAULT 'placing', -- the last that the run has heard of
    message    bytea NOT NULL DEFAULT '',
    addresses  bytea NOT NULL DEFAULT '{}',
    keep       boolean NOT NULL DEFAULT false, -- once left, it lasts for one more lease
    kept_until timestamptz
);
CREATE INDEX sandboxes_by_run ON sandboxes (run_id);
CREATE INDEX sandboxes_there ON sandboxes (created_at, name) WHERE state <> 'gone';

CREATE TABLE cuts (
    sandbox text COLLATE "C" NOT NULL,
    path    bytea NOT NULL,
    slot    text NOT NULL,
    branch  bytea NOT NULL,
    head    text NOT NULL,
    PRIMARY KEY (sandbox, path)
);

CREATE TABLE pushes (
    sandbox   text COLLATE "C" NOT NULL,
    slot      text NOT NULL,
    branch    bytea NOT NULL,
    n         bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    source    text NOT NULL,
    published text NOT NULL,
    bundle    bytea NOT NULL, -- kept only for a branch's last push, while its sync is unfinished
    PRIMARY KEY (sandbox, slot, branch, n)
);

ALTER TABLE effects
    ADD COLUMN sandbox text NOT NULL DEFAULT '',
    ADD COLUMN placement text NOT NULL DEFAULT '', -- which of that Sandbox's programs runs it
    ADD COLUMN source text NOT NULL DEFAULT ''; -- the one commit that a push may send

ALTER TABLE sandboxes ALTER path SET STATISTICS 0, ALTER spec SET STATISTICS 0, ALTER message SET STATISTICS 0;
ALTER TABLE cuts ALTER path SET STATISTICS 0, ALTER branch SET STATISTICS 0;
ALTER TABLE pushes ALTER branch SET STATISTICS 0, ALTER bundle SET STATISTICS 0;
