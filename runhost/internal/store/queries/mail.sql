-- name: LockKeys :exec
SELECT pg_advisory_xact_lock(k.key) FROM (SELECT unnest(@key::bigint[]) AS key) k;

-- name: InsertMail :exec
INSERT INTO mail (listener, key, at, delivery)
SELECT unnest(@listener::text[]), unnest(@key::bytea[]), @at::timestamptz, @delivery::uuid;

-- name: ListMail :many
SELECT m.delivery, d.origin, EXISTS (SELECT 1 FROM takes t WHERE t.run_id = @run_id AND t.origin = d.origin) AS taken
FROM mail m JOIN deliveries d ON d.id = m.delivery
WHERE m.listener = @listener AND m.key = @key AND m.at >= @since::timestamptz
ORDER BY m.at, m.delivery;

-- name: ExpectMail :exec
SELECT still_true(count(*) = @count::bigint) FROM mail WHERE listener = @listener AND key = @key AND at >= @since::timestamptz;

-- name: ExpectGates :exec
SELECT still_true(count(*) = 0)
FROM (SELECT unnest(@listener::text[]) AS listener, unnest(@key::bytea[]) AS key) k
CROSS JOIN LATERAL (
    SELECT gates.opening FROM gates WHERE gates.listener <> '' AND gates.listener = k.listener AND gates.key = k.key OFFSET 0
) g
WHERE array_position(@known::text[], g.opening) IS NULL;

-- name: InsertTakes :exec
INSERT INTO takes (run_id, origin) SELECT unnest(@run_id::uuid[]), unnest(@origin::uuid[]) ON CONFLICT DO NOTHING;

-- name: HasTaken :one
SELECT EXISTS (SELECT 1 FROM takes WHERE run_id = @run_id AND origin = @origin);

-- name: NoteLateTake :exec
-- The note is only for the log, so it waits for no lock.
UPDATE deliveries SET detail = convert_to(format('Gate "%s" of run %s took it on opening', @gate::text, @run_id::uuid), 'UTF8')
WHERE id IN (SELECT d.id FROM deliveries d WHERE d.id = @id AND d.detail = '' FOR UPDATE SKIP LOCKED);
