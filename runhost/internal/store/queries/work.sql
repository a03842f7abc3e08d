-- name: ClaimWork :many
-- Takes up to a page from each lane. An epoch's hold spares only the lanes that begin with a slash.
WITH due AS MATERIALIZED (
    SELECT taken.id, taken.due_at
    FROM (SELECT unnest(@lane::text[]) AS lane, unnest(@page::bigint[]) AS page) asked
    CROSS JOIN LATERAL (
        SELECT w.id, w.due_at FROM work w
        WHERE w.kind = @kind::text AND w.lane = asked.lane AND w.due_at > 'epoch' AND w.due_at <= now()
        ORDER BY w.due_at
        LIMIT asked.page
        FOR UPDATE SKIP LOCKED
    ) taken
    WHERE asked.lane LIKE '/%' OR NOT (SELECT is_held())
)
UPDATE work SET lease = nextval('leases'), due_at = now() + @term::interval
FROM due
WHERE work.kind = @kind::text AND work.id = due.id
RETURNING work.id, work.lane, work.lease, due.due_at;

-- name: NextWork :many
-- Each lane's first row, by one index probe a lane.
WITH RECURSIVE firsts AS (
    (SELECT w.lane, w.due_at FROM work w WHERE w.kind = @kind::text AND w.due_at > 'epoch' ORDER BY w.lane, w.due_at LIMIT 1)
    UNION ALL
    SELECT following.lane, following.due_at FROM firsts CROSS JOIN LATERAL (
        SELECT w.lane, w.due_at FROM work w WHERE w.kind = @kind::text AND w.due_at > 'epoch' AND w.lane > firsts.lane
        ORDER BY w.lane, w.due_at LIMIT 1
    ) following
)
SELECT lane::text, due_at::timestamptz FROM firsts ORDER BY due_at;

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
