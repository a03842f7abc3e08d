-- name: PublishSchedules :exec
-- A schedule that is new, or has another line, counts its ticks from now.
WITH given AS (SELECT unnest(@name::text[]) AS name, unnest(@line::text[]) AS line),
gone AS (DELETE FROM schedules WHERE schedules.name NOT IN (SELECT given.name FROM given)),
roused AS (
    INSERT INTO work (kind, id, lane, due_at, lease) SELECT 'schedule', given.name, '', now(), 0 FROM given
    ON CONFLICT (kind, id) DO UPDATE SET due_at = excluded.due_at, lease = 0
)
INSERT INTO schedules (name, line, through) SELECT given.name, given.line, now() FROM given
ON CONFLICT (name) DO UPDATE SET line = excluded.line, through = excluded.through WHERE schedules.line <> excluded.line;

-- name: GetSchedule :one
SELECT * FROM schedules WHERE name = $1;

-- name: ListSchedules :many
SELECT * FROM schedules ORDER BY name;

-- name: PassTick :exec
-- Fails unless the schedule is as it was read.
WITH passed AS (
    UPDATE schedules SET through = @through, last = @last, run_id = @run_id, missed = missed + @missed::bigint
    WHERE schedules.name = @name AND schedules.through = @was::timestamptz
    RETURNING 1
)
SELECT still_true(count(*) = 1) FROM passed;
