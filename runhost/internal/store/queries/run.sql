-- name: Now :one
SELECT clock_timestamp()::timestamptz;

-- name: GetRuns :many
SELECT * FROM runs WHERE id = ANY(@id::uuid[]);

-- name: EndedAmong :many
SELECT id FROM runs WHERE id = ANY(@id::uuid[]) AND ended_at IS NOT NULL;

-- name: RunWorkflows :many
-- One index probe for each name, however many runs there are.
WITH RECURSIVE names AS (
    SELECT min(workflow) AS name FROM runs
    UNION ALL
    SELECT (SELECT min(r.workflow) FROM runs r WHERE r.workflow > names.name) FROM names WHERE names.name IS NOT NULL
)
SELECT name::text FROM names WHERE name IS NOT NULL;

-- name: ListRuns :many
-- Takes a page from each Workflow and status, and merges them.
SELECT r.id, r.workflow, r.assembly, r.status, r.open_gates, r.started_at, r.ended_at, r.started_by, r.reason
FROM (SELECT unnest(@workflows::text[]) AS name) w
CROSS JOIN (SELECT unnest(@statuses::text[]) AS name) s
CROSS JOIN LATERAL (
    SELECT * FROM runs
    WHERE runs.workflow = w.name AND runs.status = s.name AND runs.started_at >= @since::timestamptz
      AND (runs.started_at, runs.id) < (@before_at::timestamptz, @before_id::uuid)
    ORDER BY runs.started_at DESC, runs.id DESC
    LIMIT @page::bigint
) r
ORDER BY r.started_at DESC, r.id DESC
LIMIT @page::bigint;

-- name: ResolveRuns :many
SELECT id FROM runs
WHERE id BETWEEN @low::uuid AND @high::uuid AND array_position(@workflows::text[], workflow) IS NOT NULL
ORDER BY id
LIMIT @page::bigint;

-- name: LiveRunStates :many
SELECT r.id, s.record
FROM (
    SELECT newest.* FROM (VALUES ('queued'), ('active')) live (status) CROSS JOIN LATERAL (
        SELECT id, version, started_at FROM runs
        WHERE runs.workflow = @workflow::text AND runs.status = live.status
        ORDER BY runs.started_at DESC, runs.id DESC
        LIMIT @page::bigint
    ) newest
    ORDER BY newest.started_at DESC, newest.id DESC
    LIMIT @page::bigint
) r
JOIN steps s ON s.run_id = r.id AND s.seq = r.version
ORDER BY r.started_at DESC, r.id DESC;

-- name: ExpireRuns :many
-- DeleteRuns follows, in the same transaction.
WITH old AS (
    SELECT r.id FROM assemblies a
    CROSS JOIN LATERAL (
        SELECT runs.id FROM runs WHERE runs.assembly = a.hash AND runs.ended_at < @before::timestamptz
        LIMIT @page::bigint FOR UPDATE SKIP LOCKED
    ) r
    LIMIT @page::bigint
),
old_steps AS (DELETE FROM steps WHERE run_id IN (SELECT id FROM old)),
old_labels AS (UPDATE labels SET status = 'expired' WHERE run_id IN (SELECT id FROM old))
SELECT id FROM old;

-- name: DeleteRuns :exec
-- Deletes all of a run but its steps and labels, which retention and a purge each treat their own way.
WITH old AS (SELECT unnest(@id::uuid[]) AS id),
old_effects AS (DELETE FROM effects WHERE run_id IN (SELECT id FROM old)),
old_moves AS (DELETE FROM moves WHERE run_id IN (SELECT id FROM old)),
old_doubts AS (DELETE FROM doubts WHERE run_id IN (SELECT id FROM old)),
old_takes AS (DELETE FROM takes WHERE run_id IN (SELECT id FROM old)),
old_turns AS (DELETE FROM turns WHERE run_id IN (SELECT id FROM old)),
old_messages AS (DELETE FROM messages WHERE run_id IN (SELECT id FROM old)),
old_conversations AS (DELETE FROM conversations WHERE run_id IN (SELECT id FROM old) RETURNING conversations.id),
old_entries AS (DELETE FROM entries WHERE conversation IN (SELECT id FROM old_conversations)),
old_dispatches AS (DELETE FROM dispatches WHERE run_id IN (SELECT id FROM old)),
old_items AS (DELETE FROM items WHERE run_id IN (SELECT id FROM old WHERE id <> '00000000-0000-0000-0000-000000000000')),
old_sandboxes AS (DELETE FROM sandboxes WHERE run_id IN (SELECT id FROM old) RETURNING sandboxes.id),
old_cuts AS (DELETE FROM cuts WHERE sandbox IN (SELECT id FROM old_sandboxes)),
old_pushes AS (DELETE FROM pushes WHERE sandbox IN (SELECT id FROM old_sandboxes)),
-- A Sandbox that was kept goes with its run.
unkept AS (UPDATE work SET due_at = now(), lease = 0 WHERE kind = 'sandbox' AND work.id = ANY(ARRAY(SELECT id FROM old_sandboxes))),
old_mentions AS (DELETE FROM mentions WHERE run_id IN (SELECT id FROM old)),
old_mailboxes AS (DELETE FROM mailboxes WHERE run_id IN (SELECT id FROM old))
DELETE FROM runs WHERE id IN (SELECT id FROM old);
