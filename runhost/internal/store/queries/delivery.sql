-- name: InsertDelivery :exec
INSERT INTO deliveries (id, origin, hook, at, line, status, claimed, delivery, digest, kind, key, on_behalf_of, detail, outcome, payload)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15);

-- name: FindClaim :one
SELECT d.id FROM deliveries d WHERE d.claimed AND d.hook || '/' || d.delivery = @hook::text || '/' || @delivery::text
UNION ALL
SELECT d.id FROM deliveries d WHERE d.claimed AND d.hook || '/' || d.digest = @hook::text || '/' || @digest::text
LIMIT 1;

-- name: GetDelivery :one
SELECT * FROM deliveries WHERE id = $1;

-- name: GetDeliveryOutcome :one
SELECT outcome FROM deliveries WHERE id = $1;

-- name: AdvanceDelivery :exec
-- A holder that another has overtaken sets NULL, which fails its whole commit.
UPDATE deliveries
SET reached = CASE WHEN reached = @was::text AND line = 'pending' THEN @reached::text END,
    line = @line::text, outcome = @outcome
WHERE id = @id;

-- name: ListDeliveries :many
SELECT (id <> origin)::boolean AS replay, at, line, status, delivery, digest, key, on_behalf_of, detail, outcome FROM deliveries
WHERE hook = @hook
ORDER BY at DESC
LIMIT @page::bigint;

-- name: DeleteOldDeliveries :one
WITH old AS (
    SELECT d.id FROM deliveries d WHERE d.at < @before::timestamptz AND d.line <> 'pending'
    LIMIT @page::bigint FOR UPDATE SKIP LOCKED
),
old_mail AS (DELETE FROM mail WHERE delivery IN (SELECT id FROM old)),
old_lines AS (DELETE FROM deliveries WHERE id IN (SELECT id FROM old))
SELECT count(*) FROM old;
