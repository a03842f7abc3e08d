-- name: HoldSandbox :exec
-- A retry holds a Sandbox again, and hears anew how it stands.
INSERT INTO sandboxes (id, name, run_id, workflow, path, created_at, trace, spec) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
ON CONFLICT (id) DO UPDATE SET state = 'held', phase = 'placing', keep = false, kept_until = NULL, trace = excluded.trace;

-- name: LeaveSandbox :exec
UPDATE sandboxes SET state = 'left', keep = keep OR @keep::boolean WHERE id = @id;

-- name: KeepSandboxes :exec
UPDATE sandboxes SET keep = true WHERE run_id = @run_id AND state = 'held';

-- name: GetSandbox :one
SELECT * FROM sandboxes WHERE id = $1;

-- name: NamedSandbox :one
SELECT * FROM sandboxes WHERE name = $1 AND state <> 'gone';

-- name: SetSandboxPhase :exec
UPDATE sandboxes SET phase = @phase, placed = true, message = @message, addresses = @addresses WHERE id = @id;

-- name: NoteSandbox :exec
UPDATE sandboxes SET message = @message, addresses = @addresses WHERE id = @id AND phase = @phase;

-- name: KeepSandboxUntil :exec
UPDATE sandboxes SET kept_until = @kept_until WHERE id = @id AND state = 'left';

-- name: ForgetSandbox :exec
WITH gone AS (UPDATE sandboxes SET state = 'gone' WHERE sandboxes.id = @id AND state = 'left' RETURNING sandboxes.id),
old_cuts AS (DELETE FROM cuts WHERE cuts.sandbox IN (SELECT gone.id FROM gone))
DELETE FROM pushes WHERE pushes.sandbox IN (SELECT gone.id FROM gone);

-- name: ListSandboxes :many
SELECT * FROM sandboxes
WHERE state <> 'gone' AND workflow = ANY(@workflows::text[]) AND (created_at, name) < (@before_at::timestamptz, @before_name::text)
ORDER BY created_at DESC, name DESC
LIMIT @page::bigint;

-- name: RunSandboxes :many
SELECT * FROM sandboxes
WHERE run_id = @run_id AND state <> 'gone' AND (created_at, name) < (@before_at::timestamptz, @before_name::text)
ORDER BY created_at DESC, name DESC
LIMIT @page::bigint;

-- name: PutCut :exec
INSERT INTO cuts (sandbox, path, slot, branch, head) VALUES ($1, $2, $3, $4, $5)
ON CONFLICT (sandbox, path) DO UPDATE SET branch = excluded.branch, head = excluded.head;

-- name: GetCut :one
SELECT * FROM cuts WHERE sandbox = $1 AND path = $2;

-- name: ListCuts :many
SELECT c.sandbox, c.path, c.slot, c.branch, coalesce((
    SELECT p.published FROM pushes p WHERE p.sandbox = c.sandbox AND p.slot = c.slot AND p.branch = c.branch ORDER BY p.n DESC LIMIT 1
), '')::text AS published
FROM cuts c WHERE c.sandbox = ANY(@sandbox::text[]) ORDER BY c.sandbox, c.path;

-- name: AddPush :exec
WITH older AS (
    UPDATE pushes SET bundle = '' WHERE pushes.sandbox = @sandbox AND pushes.slot = @slot AND pushes.branch = @branch AND pushes.bundle <> ''
)
INSERT INTO pushes (sandbox, slot, branch, source, published, bundle) VALUES (@sandbox, @slot, @branch, @source, @published, @bundle);

-- name: LastPushes :many
SELECT source, published, bundle FROM pushes WHERE sandbox = $1 AND slot = $2 AND branch = $3 ORDER BY n DESC LIMIT 1000;
