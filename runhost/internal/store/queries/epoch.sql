-- name: GetEpoch :one
-- A dump gives a table its primary key only after all its rows.
SELECT n, name, id, began_at, resumed_at, in_doubt, is_restored()::boolean AS restored,
       (to_regclass('work_pkey') IS NULL OR to_regclass('effects_pkey') IS NULL)::boolean AS loading
FROM epochs ORDER BY n DESC LIMIT 1;

-- name: LockEpochs :exec
LOCK TABLE epochs IN EXCLUSIVE MODE;

-- name: EpochExists :one
SELECT EXISTS (SELECT FROM epochs WHERE name = $1);

-- name: BeginEpoch :exec
-- Takes each open Effect from whoever holds it, and empties its request so that it can never be sent.
-- One in a Sandbox keeps its boot, where it is then stopped.
WITH taken AS (
    UPDATE work SET lane = @lane::text, due_at = now(), lease = 0 WHERE kind = 'effect' RETURNING work.id
),
doubted AS (
    UPDATE effects SET request = '', boot = CASE WHEN sandbox <> '' THEN boot ELSE '' END, may_have_run = true
    WHERE effects.id = ANY(ARRAY(SELECT taken.id FROM taken)) RETURNING 1
),
callers AS (UPDATE work SET lease = 0 WHERE kind IN ('turn', 'look', 'dispatch') RETURNING work.kind, work.id),
-- A start may have reached another Instance since the backup.
dispatched AS (
    UPDATE dispatches SET sent = true
    WHERE dispatches.id = ANY(ARRAY(SELECT callers.id FROM callers WHERE callers.kind = 'dispatch')) AND target <> ''
),
-- A tick after the backup may have had its run.
ticks AS (UPDATE schedules SET through = now())
INSERT INTO epochs (n, name, in_doubt, written_to)
SELECT (SELECT max(e.n) + 1 FROM epochs e), @name::text, (SELECT count(*) FROM doubted), 'epochs'::regclass;

-- name: ResumeEpoch :exec
UPDATE epochs SET resumed_at = now(), written_in = pg_current_xact_id() WHERE name = $1;
