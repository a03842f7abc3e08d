-- name: BeginTurn :exec
WITH conversation AS (
    INSERT INTO conversations (id, run_id, agent, continues, began_at)
    VALUES (@conversation, @run_id, @agent, @continues, @began_at)
    ON CONFLICT DO NOTHING
)
INSERT INTO turns (id, run_id, agent, model, trace, began_at) VALUES (@id, @run_id, @agent, @model, @trace, @began_at);

-- name: InsertMessage :exec
INSERT INTO messages (run_id, id, at, kind, recipient, body) VALUES ($1, $2, $3, $4, $5, $6);

-- name: TurnTrace :one
SELECT trace FROM turns WHERE id = $1;

-- name: GetHeldTurn :one
-- Finds nothing unless the lease is current.
SELECT t.input, t.output, t.cached, c.last_seq, c.log_bytes, c.cut
FROM work w, turns t, conversations c
WHERE w.kind = 'turn' AND w.id = @turn::text AND w.lease = @lease::bigint AND t.id = w.id AND c.id = @conversation::text;

-- name: AdvanceTurn :exec
-- Locks the lease, so that a successor reads these entries or they are never stored. A lease that
-- has passed, or a second copy of this commit, sets NULL, which fails it.
WITH held AS (
    SELECT w.id FROM work w WHERE w.kind = 'turn' AND w.id = @turn::text AND w.lease = @lease::bigint FOR SHARE
),
spent AS (
    UPDATE turns SET input = input + @input, output = output + @output, cached = cached + @cached WHERE turns.id = @turn::text
),
heard AS (
    UPDATE messages SET heard = true, body = CASE WHEN kind = 'steering' THEN body ELSE '' END
    WHERE messages.run_id = @run_id AND messages.id = ANY(@heard::text[]) AND recipient IN (@conversation::text, @agent::text)
),
forgotten AS (
    UPDATE entries SET state = ''
    FROM (SELECT e.seq, octet_length(e.state) AS size FROM entries e WHERE e.conversation = @conversation::text AND e.seq < @keep_from::bigint) old
    WHERE entries.conversation = @conversation::text AND entries.seq = old.seq AND old.size > 0
    RETURNING old.size
)
UPDATE conversations
SET last_seq = CASE WHEN last_seq = @was_seq::bigint AND EXISTS (SELECT 1 FROM held) THEN @last_seq::bigint END,
    log_bytes = @log_bytes, cut = @cut,
    bytes = bytes + sqlc.arg(added)::bigint - (SELECT coalesce(sum(size), 0) FROM forgotten)
WHERE conversations.id = @conversation::text;

-- name: InsertEntries :exec
INSERT INTO entries (conversation, turn, at, seq, kind, call, text, state)
SELECT @conversation::text, @turn::text, @at::timestamptz, unnest(@seq::bigint[]), unnest(@kind::text[]), unnest(@call::text[]),
       unnest(@text::bytea[]), unnest(@state::bytea[]);

-- name: EntryCall :one
SELECT call FROM entries WHERE conversation = $1 AND seq = $2;

-- name: LoadEntries :many
SELECT seq, turn, state FROM entries WHERE conversation = $1 AND state <> '' ORDER BY seq;

-- name: HeldMessages :many
SELECT id, body FROM messages
WHERE run_id = @run_id AND NOT heard AND recipient IN (@conversation::text, @agent::text)
ORDER BY id
LIMIT 1000;

-- name: ParkTurn :execrows
-- The run's lock puts this before or after any step, and a step that comes after wakes the Turn.
DELETE FROM work
WHERE kind = 'turn' AND work.id = @turn::text AND lease = @lease
  AND (SELECT version FROM runs WHERE runs.id = @run_id FOR SHARE) = @version::bigint;

-- name: CountHeldSteering :one
SELECT count(*) FROM messages WHERE run_id = @run_id AND NOT heard AND recipient = @agent;

-- name: ListSteering :many
(SELECT m.id, m.at, m.recipient, m.heard, m.body FROM messages m WHERE m.run_id = $1 AND m.kind = 'steering' ORDER BY m.id DESC LIMIT 100)
UNION
(SELECT m.id, m.at, m.recipient, m.heard, m.body FROM messages m WHERE m.run_id = $1 AND m.kind = 'steering' AND NOT m.heard ORDER BY m.id LIMIT 1000)
ORDER BY 1;

-- name: RunSpend :one
SELECT coalesce(sum(input), 0)::bigint AS input, coalesce(sum(output), 0)::bigint AS output, coalesce(sum(cached), 0)::bigint AS cached
FROM turns WHERE run_id = $1;

-- name: LastTurns :many
SELECT * FROM turns WHERE run_id = $1 ORDER BY began_at DESC LIMIT 100;
