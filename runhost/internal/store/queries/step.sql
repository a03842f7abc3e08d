-- name: FindStep :one
SELECT digest, record FROM steps WHERE run_id = @run_id AND event_id = @event_id;

-- name: ListSteps :many
-- A page ends early where its payloads pass the byte budget.
SELECT seq, at, cause, record, payload
FROM (
    SELECT seq, at, cause, record, payload,
           sum(octet_length(payload)) OVER (ORDER BY seq ROWS UNBOUNDED PRECEDING) - octet_length(payload) AS bytes_before
    FROM steps
    WHERE run_id = @run_id AND seq > @after::bigint AND seq <= @through::bigint
    ORDER BY seq
    LIMIT @page::bigint
) s
WHERE bytes_before < @budget::bigint
ORDER BY seq;

-- name: LastAnswers :many
SELECT at, record FROM steps
WHERE run_id = @run_id AND cause = 'answer' AND seq <= @through::bigint
ORDER BY seq DESC
LIMIT 100;

-- name: CommitMark :one
-- Which transactions have committed by now. Unlike a counter, it misses none that commit late.
SELECT pg_current_snapshot()::text;

-- name: StepsBetweenMarks :many
SELECT run_id, seq, record
FROM (
    SELECT s.run_id, s.seq, s.record, s.txid FROM steps s
    WHERE s.workflow = @workflow::text AND s.txid >= pg_snapshot_xmax(CAST(sqlc.arg(since)::text AS pg_snapshot))
      AND s.txid < pg_snapshot_xmax(CAST(sqlc.arg(until)::text AS pg_snapshot))
      AND s.at >= (SELECT max(began_at) FROM epochs) -- A dump's steps have another server's transaction ids.
    UNION ALL
    SELECT s.run_id, s.seq, s.record, s.txid FROM steps s
    WHERE s.workflow = @workflow::text AND s.txid = ANY(ARRAY(SELECT pg_snapshot_xip(CAST(sqlc.arg(since)::text AS pg_snapshot))))
) fresh
WHERE pg_visible_in_snapshot(txid, CAST(sqlc.arg(until)::text AS pg_snapshot))
LIMIT @page::bigint;
