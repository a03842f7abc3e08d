-- name: ListConversations :many
SELECT * FROM conversations WHERE run_id = $1 ORDER BY began_at, id;

-- name: GetConversation :one
SELECT * FROM conversations WHERE id = @id AND run_id = @run_id;

-- name: ListLines :many
SELECT seq, at, kind, text FROM entries
WHERE conversation = @conversation AND seq > @after::bigint AND kind <> ''
ORDER BY seq
LIMIT @page::bigint;

-- name: ConversationBytes :one
SELECT coalesce(sum(bytes), 0)::bigint FROM conversations WHERE NOT swept;

-- name: SweepConversations :many
-- Frees about @excess bytes, from the oldest conversations of runs that have ended.
WITH oldest AS (
    SELECT c.id, c.bytes, c.began_at FROM conversations c
    WHERE NOT c.swept AND (SELECT r.ended_at IS NOT NULL FROM runs r WHERE r.id = c.run_id)
    ORDER BY c.began_at
    LIMIT @page::bigint
    FOR UPDATE SKIP LOCKED
),
enough AS (
    SELECT id, bytes FROM (SELECT id, bytes, sum(bytes) OVER (ORDER BY began_at, id) - bytes AS freed FROM oldest) o
    WHERE freed < @excess::bigint
),
emptied AS (DELETE FROM entries WHERE conversation IN (SELECT id FROM enough)),
marked AS (UPDATE conversations SET swept = true, bytes = 0, log_bytes = 0 WHERE id IN (SELECT id FROM enough))
SELECT bytes FROM enough;
