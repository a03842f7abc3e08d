-- name: PutDispatch :exec
INSERT INTO dispatches (id, run_id, slot, at, trace, target, callee, existing) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
ON CONFLICT (id) DO UPDATE SET callee = excluded.callee, existing = excluded.existing;

-- name: GetDispatch :one
SELECT * FROM dispatches WHERE id = $1;

-- name: MarkSent :one
-- Says whether an earlier holder may have sent it. There is no row unless the lease still holds.
WITH held AS (SELECT w.id FROM work w WHERE w.kind = 'dispatch' AND w.id = @id::text AND w.lease = @lease::bigint FOR UPDATE),
was AS (SELECT d.id, d.sent FROM dispatches d WHERE d.id IN (SELECT held.id FROM held) FOR UPDATE)
UPDATE dispatches SET sent = true FROM was WHERE dispatches.id = was.id RETURNING was.sent;

-- name: ExpectLease :exec
SELECT still_true(count(*) = 1) FROM (SELECT 1 FROM work w WHERE w.kind = @kind AND w.id = @id AND w.lease = @lease FOR UPDATE) held;

-- name: ExpectLive :exec
-- The lock makes the run's last step come after this commit, and so see its waiter.
SELECT still_true(count(*) = 1) FROM (SELECT 1 FROM runs r WHERE r.id = @id AND r.ended_at IS NULL FOR SHARE) live;

-- name: WakeWaiters :exec
UPDATE work SET due_at = now(), lease = 0
WHERE work.kind = 'dispatch' AND work.id = ANY(ARRAY(SELECT d.id FROM dispatches d WHERE d.callee = @callee));

-- name: ListDispatched :many
SELECT slot, at, target, callee FROM dispatches
WHERE run_id = @run_id AND callee::text <> '00000000-0000-0000-0000-000000000000'
ORDER BY at DESC, id DESC
LIMIT 100;

-- name: HasStartedAny :one
SELECT EXISTS (SELECT FROM dispatches WHERE run_id = @run_id AND NOT existing AND callee::text <> '00000000-0000-0000-0000-000000000000');

-- name: NoteDoubt :exec
INSERT INTO doubts SELECT r.id, r.workflow, r.started_at FROM runs r WHERE r.id = @run_id ON CONFLICT DO NOTHING;
