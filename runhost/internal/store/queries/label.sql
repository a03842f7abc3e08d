-- name: InsertLabels :exec
-- A trigger's key can give a new run the id of one that has expired.
INSERT INTO labels (run_id, label, workflow, status, started_at)
SELECT @run_id::uuid, unnest(@label::bytea[]), @workflow::text, @status::text, @started_at::timestamptz
ON CONFLICT (run_id, label) DO UPDATE SET status = excluded.status, started_at = excluded.started_at;

-- name: CopyStatusToLabels :exec
UPDATE labels SET status = (SELECT runs.status FROM runs WHERE runs.id = @run_id) WHERE labels.run_id = @run_id AND labels.status <> 'expired';

-- name: LabelsOf :many
SELECT run_id, label FROM labels WHERE run_id = ANY(@run_id::uuid[]) AND status <> 'expired';

-- name: RarestLabel :one
SELECT asked.label::bytea AS label, (SELECT count(*) FROM (SELECT 1 FROM labels l WHERE l.label = asked.label LIMIT @most::bigint) few) AS runs
FROM (SELECT unnest(@labels::bytea[]) AS label) asked
ORDER BY runs
LIMIT 1;

-- name: FindLabelled :many
-- Walks one label's runs in each Workflow and status, and probes each run for the others. IS TRUE
-- keeps that probe on the primary key.
SELECT found.run_id, found.started_at, found.workflow, found.status
FROM (SELECT unnest(@workflows::text[]) AS name) w
CROSS JOIN (SELECT unnest(@statuses::text[]) AS name) s
CROSS JOIN LATERAL (
    SELECT l.run_id, l.started_at, l.workflow, l.status FROM labels l
    WHERE l.label = @label::bytea AND l.workflow = w.name AND l.status = s.name AND l.started_at >= @since::timestamptz
      AND (l.started_at, l.run_id) < (@before_at::timestamptz, @before_id::uuid)
      AND @labels::bytea[] <@ ARRAY(SELECT o.label FROM labels o WHERE o.run_id = l.run_id AND (o.status = l.status) IS TRUE)
    ORDER BY l.started_at DESC, l.run_id DESC
    LIMIT @page::bigint
) found
ORDER BY found.started_at DESC, found.run_id DESC
LIMIT @page::bigint;

-- name: FindDoubted :many
SELECT found.run_id
FROM (SELECT unnest(@workflows::text[]) AS name) w
CROSS JOIN LATERAL (
    SELECT d.run_id, d.started_at FROM doubts d
    WHERE d.workflow = w.name AND d.started_at >= @since::timestamptz
      AND (d.started_at, d.run_id) < (@before_at::timestamptz, @before_id::uuid)
      AND (SELECT r.status FROM runs r WHERE r.id = d.run_id) = ANY(@statuses::text[])
      AND @labels::bytea[] <@ ARRAY(SELECT o.label FROM labels o WHERE o.run_id = d.run_id AND o.status <> 'expired')
    ORDER BY d.started_at DESC, d.run_id DESC
    LIMIT @page::bigint
) found
ORDER BY found.started_at DESC, found.run_id DESC
LIMIT @page::bigint;

-- name: SummarizeRuns :many
SELECT id, workflow, assembly, status, open_gates, started_at, ended_at, started_by, reason
FROM runs WHERE id = ANY(@id::uuid[])
ORDER BY started_at DESC, id DESC;

-- name: DeleteExpiredLabels :execrows
DELETE FROM labels
USING (
    SELECT l.run_id, l.label FROM labels l
    WHERE l.status = 'expired' AND l.started_at < @before::timestamptz
      AND (SELECT true FROM audit a WHERE a.run_id = l.run_id LIMIT 1) IS NULL
    LIMIT @page::bigint FOR UPDATE SKIP LOCKED
) old
WHERE labels.run_id = old.run_id AND labels.label = old.label;
