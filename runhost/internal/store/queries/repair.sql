-- name: MoveRun :exec
-- A run moves only to the current Assembly: for any other the subquery is NULL, which fails.
WITH noted AS (INSERT INTO moves (run_id, seq, assembly, effects) VALUES (@run_id, @seq, @was::text, @effects::text[]))
UPDATE runs SET assembly = (SELECT i.assembly FROM instance i WHERE i.assembly = @assembly::text) WHERE runs.id = @run_id;

-- name: RekeyGate :exec
UPDATE gates SET listener = @listener, key = @key WHERE opening = @opening;

-- name: ListMoves :many
SELECT seq, assembly FROM moves WHERE run_id = @run_id ORDER BY seq;

-- name: LiveRunsAfter :many
SELECT r.id, r.assembly, r.started_at FROM (SELECT unnest(@workflows::text[]) AS name) w
CROSS JOIN (VALUES ('queued'), ('active')) live (status) CROSS JOIN LATERAL (
    SELECT id, assembly, started_at FROM runs
    WHERE workflow = w.name AND runs.status = live.status AND (started_at, id) > (@after_at::timestamptz, @after_id::uuid)
    ORDER BY started_at, id
    LIMIT @page::bigint
) r
ORDER BY r.started_at, r.id
LIMIT @page::bigint;

-- name: LastCancel :one
SELECT record FROM steps WHERE run_id = @run_id AND cause = 'cancel' ORDER BY seq DESC LIMIT 1;

-- name: PresumeOutcome :exec
UPDATE effects SET outcome = @outcome WHERE id = @id;

-- name: StoppedEffects :many
-- The run's newest Effects whose call may still be going on.
SELECT * FROM effects
WHERE run_id = @run_id AND boot <> '' AND (state = 'stopping' OR state = 'aborted' AND may_have_run)
ORDER BY length(id) DESC, id DESC
LIMIT 1000;
