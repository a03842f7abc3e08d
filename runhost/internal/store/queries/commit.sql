-- The statements of a commit. Each takes the rows of many steps, one array for each column.

-- name: WaitBriefly :exec
-- A group gives up soon on a row that is locked. Its changes then go singly, and only one waits.
SELECT set_config('lock_timeout', '100ms', true);

-- name: InsertRuns :exec
-- A run starts only under the current Assembly: for any other the subquery is NULL, which fails.
INSERT INTO runs (id, workflow, assembly, status, version, open_gates, started_at, stepped_at, ended_at, started_by, trace, reason, snapshot)
SELECT r.id, r.workflow, (SELECT i.assembly FROM instance i WHERE i.assembly = r.assembly), r.status, r.version,
       r.open_gates, r.at, r.at, CASE WHEN r.status NOT IN ('active', 'queued') THEN r.at END, r.started_by, r.trace, r.reason, r.snapshot
FROM (
    SELECT unnest(@id::uuid[]) AS id, unnest(@workflow::text[]) AS workflow, unnest(@assembly::text[]) AS assembly,
           unnest(@status::text[]) AS status, unnest(@version::bigint[]) AS version,
           unnest(@open_gates::bigint[]) AS open_gates, unnest(@at::timestamptz[]) AS at,
           unnest(@started_by::bytea[]) AS started_by, unnest(@trace::text[]) AS trace,
           unnest(@reason::bytea[]) AS reason, unnest(@snapshot::bytea[]) AS snapshot
) r;

-- name: UpdateRuns :exec
-- Fails unless each run is still at the version that its steps were computed from.
WITH stepped AS (
    UPDATE runs
    SET status = r.status, version = r.version, open_gates = r.open_gates, stepped_at = r.at,
        ended_at = CASE WHEN r.status NOT IN ('active', 'queued') THEN r.at END, reason = r.reason, snapshot = r.snapshot
    FROM (
        SELECT unnest(@id::uuid[]) AS id, unnest(@base::bigint[]) AS base, unnest(@status::text[]) AS status,
               unnest(@version::bigint[]) AS version, unnest(@open_gates::bigint[]) AS open_gates,
               unnest(@at::timestamptz[]) AS at, unnest(@reason::bytea[]) AS reason, unnest(@snapshot::bytea[]) AS snapshot
    ) r
    WHERE runs.id = r.id AND runs.version = r.base
    RETURNING 1
)
SELECT still_true(count(*) = cardinality(@id::uuid[])) FROM stepped;

-- name: InsertSteps :exec
INSERT INTO steps (run_id, seq, event_id, at, workflow, cause, digest, record, payload)
SELECT unnest(@run_id::uuid[]), unnest(@seq::bigint[]), unnest(@event_id::uuid[]), unnest(@at::timestamptz[]),
       unnest(@workflow::text[]), unnest(@cause::text[]), unnest(@digest::bytea[]), unnest(@record::bytea[]),
       unnest(@payload::bytea[]);

-- name: OpenGates :exec
INSERT INTO gates (opening, run_id, workflow, name, opened_at, listener, key)
SELECT unnest(@opening::text[]), unnest(@run_id::uuid[]), unnest(@workflow::text[]), unnest(@name::text[]),
       unnest(@opened_at::timestamptz[]), unnest(@listener::text[]), unnest(@key::bytea[]);

-- name: CloseGates :exec
DELETE FROM gates WHERE opening = ANY(@opening::text[]);

-- name: ScheduleWork :exec
-- Scheduling a row again takes it from whoever holds it.
INSERT INTO work (kind, id, lane, due_at, lease)
SELECT unnest(@kind::text[]), unnest(@id::text[]), unnest(@lane::text[]), unnest(@due_at::timestamptz[]), unnest(@lease::bigint[])
ON CONFLICT (kind, id) DO UPDATE SET lane = excluded.lane, due_at = excluded.due_at, lease = excluded.lease;

-- name: WakeWork :exec
-- Waking a row that exists leaves it with whoever holds it.
INSERT INTO work (kind, id, lane, due_at, lease)
SELECT unnest(@kind::text[]), unnest(@id::text[]), unnest(@lane::text[]), unnest(@due_at::timestamptz[]), unnest(@lease::bigint[])
ON CONFLICT DO NOTHING;

-- name: DropWork :exec
DELETE FROM work
USING (SELECT unnest(@kind::text[]) AS kind, unnest(@id::text[]) AS id) w
WHERE work.kind = w.kind AND work.id = w.id;

-- name: InsertEffects :exec
INSERT INTO effects (id, run_id, slot, kind, state, idempotent, timeout_ms, trace, attempt, boot, address, not_after, request, sandbox, placement, waits)
SELECT unnest(@id::text[]), unnest(@run_id::uuid[]), unnest(@slot::text[]), unnest(@kind::text[]), 'intent',
       unnest(@idempotent::boolean[]), unnest(@timeout_ms::bigint[]), unnest(@trace::text[]), unnest(@attempt::bigint[]),
       unnest(@boot::text[]), unnest(@address::text[]), unnest(@not_after::bigint[]), unnest(@request::bytea[]),
       unnest(@sandbox::text[]), unnest(@placement::text[]), unnest(@waits::boolean[]);

-- name: EndEffects :exec
UPDATE effects SET state = e.state, outcome = e.outcome, request = ''
FROM (SELECT unnest(@id::text[]) AS id, unnest(@state::text[]) AS state, unnest(@outcome::text[]) AS outcome) e
WHERE effects.id = e.id;
