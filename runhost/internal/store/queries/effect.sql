-- name: GetEffect :one
SELECT * FROM effects WHERE id = $1;

-- name: MoveEffect :execrows
-- Changes nothing unless the lease is still current.
WITH held AS (SELECT w.id FROM work w WHERE w.kind = 'effect' AND w.id = @id::text AND w.lease = @lease::bigint FOR UPDATE)
UPDATE effects
SET attempt = @attempt, boot = @boot, address = @address, not_after = @not_after, may_have_run = @may_have_run, source = @source
WHERE effects.id IN (SELECT id FROM held) AND state = 'intent';

-- name: AbortEffect :execrows
WITH held AS (DELETE FROM work w WHERE w.kind = 'effect' AND w.id = @id::text AND w.lease = @lease::bigint RETURNING w.id)
UPDATE effects SET state = 'aborted', may_have_run = @may_have_run WHERE effects.id IN (SELECT id FROM held);

-- name: OpenEffects :many
SELECT id, attempt FROM effects WHERE id = ANY(@id::text[]) AND state IN ('intent', 'stopping');

-- name: EffectsNeverSent :many
SELECT id FROM effects WHERE id = ANY(@id::text[]) AND state = 'aborted' AND NOT may_have_run;

-- name: ExpectAttempt :exec
SELECT still_true(attempt = @attempt::bigint) FROM effects WHERE id = @id;
