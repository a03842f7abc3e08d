-- The states of an item are listed beside its table.

-- name: HoldItems :exec
-- Passes over an id that the Pool knows, and one whose run has been started before.
INSERT INTO items (pool, id, state, run_id, origin, arrival, value)
SELECT @pool::text, given.id, 2, @run_id::uuid, '00000000-0000-0000-0000-000000000000', '', given.value
FROM (SELECT unnest(@id::text[]) AS id, unnest(@value::bytea[]) AS value, unnest(@callee::uuid[]) AS callee) given
WHERE given.callee IS NULL OR (SELECT true FROM steps s WHERE s.run_id = given.callee LIMIT 1) IS NULL
ON CONFLICT DO NOTHING;

-- name: DropItems :exec
DELETE FROM items WHERE pool = @pool AND state BETWEEN @low::bigint AND @high::bigint AND place > 0;

-- name: BeginItem :exec
UPDATE items SET state = 4, run_id = @run_id WHERE pool = @pool AND id = @id;

-- name: EndItem :exec
UPDATE items SET state = 5, value = @value WHERE pool = @pool AND id = @id;

-- name: RefuseItem :exec
UPDATE items SET state = 3, reason = @reason WHERE pool = @pool AND id = @id;

-- name: DeleteItem :exec
DELETE FROM items WHERE pool = @pool AND id = @id;

-- name: RenewItems :exec
-- Gives a new standing run the items of the one before it.
UPDATE items SET state = 4 - state WHERE pool = @pool AND state IN (3, 4) AND place > 0;

-- name: NextItems :many
-- A page ends early where its values pass the byte budget.
SELECT id, (state < 2)::boolean AS again, value,
       coalesce((SELECT t.run_id::text FROM steps t WHERE s.state = 0 AND t.run_id = s.run_id LIMIT 1), '')::text AS run
FROM (
    SELECT firsts.*, sum(octet_length(firsts.value)) OVER (ORDER BY state, place ROWS UNBOUNDED PRECEDING) - octet_length(firsts.value) AS bytes_before
    FROM (SELECT i.id, i.state, i.place, i.run_id, i.value FROM items i WHERE i.pool = @pool AND i.state <= 2 AND i.place > 0 ORDER BY i.state, i.place LIMIT @page::bigint) firsts
) s
WHERE bytes_before < @budget::bigint
ORDER BY state, place;

-- name: ItemResults :many
SELECT id, value FROM items WHERE pool = @pool AND state = 5 AND place > 0;

-- name: ItemArrival :one
SELECT origin, arrival FROM items WHERE pool = @pool AND id = @id;

-- name: CountHeld :one
SELECT count(*) AS held, count(*) FILTER (WHERE i.state = 3) AS refused,
       coalesce((SELECT r.reason FROM items r WHERE r.pool = @pool AND r.state = 3 AND r.place > 0 ORDER BY r.place LIMIT 1), '')::bytea AS refusal
FROM items i WHERE i.pool = @pool AND i.state BETWEEN 1 AND 3 AND i.place > 0;

-- name: LockPool :exec
SELECT 1 FROM pools WHERE workflow = @workflow FOR UPDATE;

-- name: PushItem :exec
INSERT INTO items (pool, id, state, run_id, origin, arrival, value) VALUES (@pool, @id, 2, '00000000-0000-0000-0000-000000000000', @origin, @arrival, @value);

-- name: ExpectRoomInHold :exec
SELECT still_true(count(*) <= @hold::bigint) FROM items WHERE pool = @pool AND state BETWEEN 1 AND 3 AND place > 0;

-- name: AddRereads :exec
UPDATE pools SET rereads = greatest(rereads + @more::bigint, 0) WHERE workflow = @workflow;

-- name: GetPool :one
SELECT * FROM pools WHERE workflow = $1;

-- name: SeatPool :exec
-- Fails unless the Pool still has the run that was read.
WITH seated AS (
    UPDATE pools SET run_id = @run_id, paused = @paused, streak = @streak WHERE pools.workflow = @workflow AND pools.run_id = @was::uuid RETURNING 1
)
SELECT still_true(count(*) = 1) FROM seated;

-- name: ListPools :many
SELECT p.workflow, p.run_id, p.paused, coalesce((SELECT r.status FROM runs r WHERE r.id = p.run_id), '')::text AS status,
       (SELECT count(*) FROM items i WHERE i.pool = p.workflow AND i.state BETWEEN 1 AND 3 AND i.place > 0) AS held
FROM pools p ORDER BY p.workflow;

-- name: PublishPools :exec
-- A publish may be what mends a Pool that its errors have paused.
INSERT INTO pools (workflow) SELECT unnest(@workflow::text[])
ON CONFLICT (workflow) DO UPDATE SET streak = 0, paused = CASE WHEN pools.paused = 'errors' THEN '' ELSE pools.paused END;

-- name: RousePools :exec
INSERT INTO work (kind, id, lane, due_at, lease) SELECT 'pool', p.workflow, p.workflow, now(), 0 FROM pools p
ON CONFLICT (kind, id) DO UPDATE SET due_at = excluded.due_at, lease = 0;
