-- name: LastStepNaming :one
SELECT at, cause, record FROM steps
WHERE run_id = @run_id AND seq > @after::bigint AND seq <= @through::bigint AND position(@text::bytea IN record) > 0
ORDER BY seq DESC
LIMIT 1;

-- name: GateStepsBetweenMarks :many
-- As StepsBetweenMarks, for every Workflow, and only the steps whose record has a gate or gates.
WITH RECURSIVE workflows AS (
    (SELECT s.workflow FROM steps s ORDER BY s.workflow LIMIT 1)
    UNION ALL
    SELECT following.workflow FROM workflows CROSS JOIN LATERAL (
        SELECT s.workflow FROM steps s WHERE s.workflow > workflows.workflow ORDER BY s.workflow LIMIT 1
    ) following
)
SELECT w.workflow::text AS workflow, found.record::bytea AS record
FROM workflows w CROSS JOIN LATERAL (
    SELECT fresh.record FROM (
        SELECT s.record, s.txid FROM steps s
        WHERE s.workflow = w.workflow AND s.txid >= pg_snapshot_xmax(CAST(sqlc.arg(since)::text AS pg_snapshot))
          AND s.txid < pg_snapshot_xmax(CAST(sqlc.arg(until)::text AS pg_snapshot))
          AND s.at >= (SELECT max(began_at) FROM epochs)
        UNION ALL
        SELECT s.record, s.txid FROM steps s
        WHERE s.workflow = w.workflow AND s.txid = ANY(ARRAY(SELECT pg_snapshot_xip(CAST(sqlc.arg(since)::text AS pg_snapshot))))
    ) fresh
    WHERE pg_visible_in_snapshot(fresh.txid, CAST(sqlc.arg(until)::text AS pg_snapshot)) AND position('"gate'::bytea IN fresh.record) > 0
    LIMIT @page::bigint
) found;
