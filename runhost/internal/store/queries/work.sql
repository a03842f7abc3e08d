-- name: ClaimWork :many
WITH due AS MATERIALIZED (
    SELECT w.id, w.due_at FROM work w
    WHERE w.kind = @kind::text AND w.due_at > 'epoch' AND w.due_at <= now()
    ORDER BY w.due_at
    LIMIT @page::bigint
    FOR UPDATE SKIP LOCKED
)
UPDATE work SET lease = nextval('leases'), due_at = now() + @term::interval
FROM due
WHERE work.kind = @kind::text AND work.id = due.id
RETURNING work.id, work.lease, due.due_at;

-- name: NextWork :one
SELECT due_at FROM work WHERE kind = $1 AND due_at > 'epoch' ORDER BY due_at LIMIT 1;

-- name: RenewWork :many
-- Returns the leases that still hold. It skips rows that a commit has locked, so the two cannot deadlock.
WITH held AS MATERIALIZED (
    SELECT unnest(@id::text[]) AS id, unnest(@lease::bigint[]) AS lease
),
free AS MATERIALIZED (
    SELECT mine.id FROM held CROSS JOIN LATERAL (
        SELECT w.id FROM work w WHERE w.kind = @kind::text AND w.id = held.id AND w.lease = held.lease
        FOR UPDATE SKIP LOCKED
    ) mine
),
renewed AS (
    UPDATE work SET due_at = now() + @term::interval
    WHERE work.kind = @kind::text AND work.id = ANY(ARRAY(SELECT id FROM free))
)
SELECT mine.id, mine.lease FROM held CROSS JOIN LATERAL (
    SELECT w.id, w.lease FROM work w WHERE w.kind = @kind::text AND w.id = held.id AND w.lease = held.lease OFFSET 0
) mine;

-- name: PostponeWork :exec
UPDATE work SET due_at = @due_at, lease = 0 WHERE kind = @kind AND id = @id AND lease = @lease;

-- name: FinishWork :exec
DELETE FROM work WHERE kind = @kind AND id = @id AND lease = @lease;
