-- name: ListLine :many
SELECT run_id, workflow, held, own_limit, displaces, leaving FROM slots WHERE line = @line ORDER BY place;

-- name: ExpectFreeSlot :exec
-- A slot is free, and nobody waits ahead of this run.
SELECT still_true(
    count(*) FILTER (WHERE s.held) < @slots::bigint
    AND coalesce((array_agg(s.run_id ORDER BY s.place) FILTER (WHERE NOT s.held))[1] = @run_id::uuid, true)
)
FROM slots s WHERE s.line = @line;

-- name: ExpectRoomInLine :exec
SELECT still_true(count(*) FILTER (WHERE NOT s.held AND s.run_id <> @run_id::uuid) < @most::bigint) FROM slots s WHERE s.line = @line;

-- name: JoinLine :exec
INSERT INTO slots (run_id, line, workflow, held, own_limit, displaces) VALUES ($1, $2, $3, $4, $5, $6);

-- name: HoldSlot :exec
UPDATE slots SET held = true WHERE run_id = @run_id;

-- name: NoteLeaving :exec
UPDATE slots SET leaving = true WHERE run_id = @run_id;

-- name: LeaveLine :exec
DELETE FROM slots WHERE run_id = @run_id;

-- name: WakeLines :exec
INSERT INTO work (kind, id, lane, due_at, lease)
SELECT 'line', awaited.line || '.' || gen_random_uuid(), awaited.workflow, now(), 0
FROM (SELECT DISTINCT workflow, line FROM slots WHERE NOT held) awaited;
