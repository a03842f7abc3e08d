-- name: InsertAudit :exec
INSERT INTO audit (workflow, at, id, run_id, act, caller, record, payload)
SELECT unnest(@workflow::text[]), unnest(@at::timestamptz[]), unnest(@id::uuid[]), unnest(@run_id::uuid[]),
       unnest(@act::text[]), unnest(@caller::text[]), unnest(@record::bytea[]), unnest(@payload::bytea[]);

-- name: CountRefusal :one
INSERT INTO refusals AS r (caller, until, attempts) VALUES (@caller, now() + @period::interval, 1)
ON CONFLICT (caller) DO UPDATE
SET attempts = CASE WHEN r.until > now() THEN r.attempts + 1 ELSE 1 END,
    until = CASE WHEN r.until > now() THEN r.until ELSE excluded.until END
RETURNING until, attempts;

-- name: RunWorkflow :one
SELECT workflow FROM runs WHERE id = $1;

-- name: AuditWorkflows :many
WITH RECURSIVE names AS (
    SELECT min(workflow) AS name FROM audit
    UNION ALL
    SELECT (SELECT min(a.workflow) FROM audit a WHERE a.workflow > names.name) FROM names WHERE names.name IS NOT NULL
)
SELECT name::text FROM names WHERE name IS NOT NULL;

-- name: AuditCallers :many
WITH RECURSIVE names AS (
    SELECT min(caller) AS name FROM audit
    UNION ALL
    SELECT (SELECT min(a.caller) FROM audit a WHERE a.caller > names.name) FROM names WHERE names.name IS NOT NULL
)
SELECT name::text FROM names WHERE name IS NOT NULL;

-- name: FindAudit :many
-- One branch for each index, of which the arguments switch on one. It gives keys and sizes, so that
-- a page can be cut to its byte budget before any payload is read.
WITH w AS (SELECT unnest(@workflows::text[]) AS name), c AS (SELECT unnest(@callers::text[]) AS name)
SELECT found.workflow::text, found.at::timestamptz, found.id::uuid, found.size::bigint
FROM (
    SELECT e.* FROM w CROSS JOIN LATERAL (
        SELECT a.workflow, a.at, a.id, octet_length(a.payload) AS size FROM audit a
        WHERE @by::text = 'workflow' AND a.workflow = w.name
          AND a.at >= @since::timestamptz AND (a.at, a.id) < (@before_at::timestamptz, @before_id::uuid)
          AND (@act::text = '' OR a.act = @act::text)
        ORDER BY a.at DESC, a.id DESC LIMIT @page::bigint
    ) e
    UNION ALL
    SELECT e.* FROM w CROSS JOIN c CROSS JOIN LATERAL (
        SELECT a.workflow, a.at, a.id, octet_length(a.payload) FROM audit a
        WHERE @by::text = 'caller' AND a.caller = c.name AND a.workflow = w.name
          AND a.at >= @since::timestamptz AND (a.at, a.id) < (@before_at::timestamptz, @before_id::uuid)
          AND (@act::text = '' OR a.act = @act::text)
        ORDER BY a.at DESC, a.id DESC LIMIT @page::bigint
    ) e
    UNION ALL (
        SELECT a.workflow, a.at, a.id, octet_length(a.payload) FROM audit a
        WHERE @by::text = 'run' AND a.run_id = @run_id::uuid
          AND array_position(@workflows::text[], a.workflow) IS NOT NULL
          AND (cardinality(@callers::text[]) = 0 OR array_position(@callers::text[], a.caller) IS NOT NULL)
          AND a.at >= @since::timestamptz AND (a.at, a.id) < (@before_at::timestamptz, @before_id::uuid)
          AND (@act::text = '' OR a.act = @act::text)
        ORDER BY a.at DESC, a.id DESC LIMIT @page::bigint
    )
) found
ORDER BY found.at DESC, found.id DESC
LIMIT @page::bigint;

-- name: GetAudit :many
SELECT a.id, a.at, a.record, a.payload
FROM (SELECT unnest(@workflow::text[]) AS workflow, unnest(@at::timestamptz[]) AS at, unnest(@id::uuid[]) AS id) k
JOIN audit a ON a.workflow = k.workflow AND a.at = k.at AND a.id = k.id
ORDER BY a.at DESC, a.id DESC;

-- name: DeclareAuditRetention :exec
SELECT set_config('jr2.audit_before', CAST(sqlc.arg(before)::timestamptz AS text), true);

-- name: DeleteOldAudit :execrows
DELETE FROM audit
USING (
    SELECT e.workflow, e.at, e.id FROM (SELECT unnest(@workflows::text[]) AS name) w CROSS JOIN LATERAL (
        SELECT a.workflow, a.at, a.id FROM audit a WHERE a.workflow = w.name AND a.at < @before::timestamptz
        LIMIT @page::bigint FOR UPDATE SKIP LOCKED
    ) e
    LIMIT @page::bigint
) old
WHERE audit.workflow = old.workflow AND audit.at = old.at AND audit.id = old.id;

-- name: DeleteOldRefusalCounts :execrows
DELETE FROM refusals WHERE until < now();
