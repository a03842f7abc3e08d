-- name: InsertMentions :exec
INSERT INTO mentions (run_id, origin) SELECT unnest(@run_id::uuid[]), unnest(@origin::uuid[]) ON CONFLICT DO NOTHING;

-- name: InsertMailbox :exec
INSERT INTO mailboxes (run_id, listener, key, since) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING;

-- name: AuditedWorkflow :one
SELECT workflow FROM audit WHERE run_id = @run_id AND (workflow <> '') = true LIMIT 1;

-- name: LockRuns :many
SELECT id, status FROM runs WHERE id = ANY(@id::uuid[]) ORDER BY id FOR UPDATE;

-- name: OweErasures :exec
INSERT INTO erasures (run_id, origin, unread)
SELECT owed.run_id, owed.origin, bool_and(owed.unread)
FROM (
    SELECT t.run_id, t.origin, false AS unread FROM takes t WHERE t.run_id = ANY(@id::uuid[])
    UNION ALL
    SELECT n.run_id, n.origin, false FROM mentions n WHERE n.run_id = ANY(@id::uuid[])
    UNION ALL
    SELECT b.run_id, filed.origin, true FROM mailboxes b CROSS JOIN LATERAL (
        SELECT (SELECT d.origin FROM deliveries d WHERE d.id = m.delivery) AS origin FROM mail m
        WHERE m.listener = b.listener AND m.key = b.key AND m.at >= b.since OFFSET 0
    ) filed
    WHERE b.run_id = ANY(@id::uuid[])
) owed
GROUP BY owed.run_id, owed.origin
ON CONFLICT DO NOTHING;

-- name: BuryRuns :exec
WITH emptied AS (
    UPDATE steps SET workflow = '', cause = '', digest = '', record = '{}', payload = '' WHERE steps.run_id = ANY(@id::uuid[])
),
barred AS (
    INSERT INTO steps (run_id, seq, event_id, at, workflow, cause, digest, record, payload)
    SELECT r.id, r.version + 1, gen_random_uuid(), now(), '', '', '', '{}', '' FROM runs r WHERE r.id = ANY(@id::uuid[])
),
unlabelled AS (DELETE FROM labels WHERE labels.run_id = ANY(@id::uuid[])),
unstopped AS (
    DELETE FROM work WHERE work.kind = 'effect'
      AND work.id = ANY(ARRAY(SELECT e.id FROM effects e WHERE e.run_id = ANY(@id::uuid[]) AND e.state = 'stopping'))
)
INSERT INTO purged (run_id, ended_at) SELECT r.id, r.ended_at FROM runs r WHERE r.id = ANY(@id::uuid[]);

-- name: DeclarePurge :exec
SELECT set_config('jr2.purging', 'on', true);

-- name: EraseAudit :exec
UPDATE audit SET payload = '{"erased":true}' WHERE run_id = ANY(@id::uuid[]) AND payload NOT IN ('{}', '{"erased":true}');

-- name: EraseDeliveries :one
-- Erases those of some purged runs' deliveries that no live run may still take, and counts the rest.
-- A line keeps its id and digest, so that a copy is still a repeat.
WITH lines AS MATERIALIZED (
    SELECT e.origin, e.unread, d.id, d.line, d.at, d.delivery FROM erasures e CROSS JOIN LATERAL (
        SELECT f.id, f.line, f.at, f.delivery FROM deliveries f WHERE f.id = e.origin
        UNION ALL
        SELECT f.id, f.line, f.at, f.delivery FROM deliveries f WHERE f.origin = e.origin AND f.origin <> f.id
    ) d
    WHERE e.run_id = ANY(@run_id::uuid[])
),
filed AS MATERIALIZED (
    SELECT lines.origin, lines.unread, m.listener, m.key, m.at FROM lines
    CROSS JOIN LATERAL (SELECT mail.listener, mail.key, mail.at FROM mail WHERE mail.delivery = lines.id OFFSET 0) m
),
-- The oldest live run that has yet to open each slot, and so may turn out to have any key.
undecided AS MATERIALIZED (
    SELECT l.listener, oldest.started_at FROM (SELECT DISTINCT filed.listener FROM filed WHERE filed.unread) l
    JOIN (SELECT unnest(@workflows::text[]) AS name) w ON split_part(w.name, '/', 1) = split_part(l.listener, '/', 1)
    CROSS JOIN (VALUES ('queued'), ('active')) live (status)
    CROSS JOIN LATERAL (
        SELECT r.started_at FROM runs r
        WHERE r.workflow = w.name AND r.status = live.status
          AND (SELECT true FROM mailboxes b WHERE b.run_id = r.id AND b.listener = l.listener LIMIT 1) IS NULL
        ORDER BY r.started_at LIMIT 1
    ) oldest
),
kept AS MATERIALIZED (
    SELECT lines.origin FROM lines WHERE lines.line = 'pending'
    UNION
    SELECT filed.origin FROM filed
    WHERE filed.unread AND EXISTS (
        SELECT 1 FROM undecided u WHERE u.listener = filed.listener AND u.started_at <= filed.at + @grace::interval
    ) OR (
        SELECT true FROM mailboxes b
        WHERE b.key = filed.key AND b.listener = filed.listener AND b.since <= filed.at
          AND (SELECT r.ended_at IS NULL FROM runs r WHERE r.id = b.run_id)
          AND (SELECT true FROM takes t WHERE t.run_id = b.run_id AND t.origin = filed.origin) IS NULL
        LIMIT 1
    )
),
free AS MATERIALIZED (SELECT lines.id, lines.at, lines.delivery FROM lines WHERE lines.origin NOT IN (SELECT kept.origin FROM kept)),
emptied AS (
    UPDATE deliveries SET payload = '', outcome = @outcome, detail = 'its content was purged'
    WHERE deliveries.id = ANY(ARRAY(SELECT free.id FROM free))
),
unfiled AS (DELETE FROM mail WHERE mail.delivery = ANY(ARRAY(SELECT free.id FROM free))),
-- Where another Workflow's trigger refused the delivery, the entry names no run and may quote it.
unquoted AS (
    UPDATE audit SET payload = '{"erased":true}'
    WHERE audit.ctid = ANY(ARRAY(SELECT quoting.place FROM free CROSS JOIN LATERAL (
        SELECT a.ctid AS place FROM audit a
        WHERE a.run_id = '00000000-0000-0000-0000-000000000000' AND a.at >= free.at AND a.at < free.at + interval '1 minute'
          AND a.payload <> '{}' AND position(convert_to('"delivery":' || to_json(free.delivery)::text, 'UTF8') IN a.record) > 0
        OFFSET 0
    ) quoting))
),
paid AS (DELETE FROM erasures WHERE erasures.run_id = ANY(@run_id::uuid[]) AND erasures.origin NOT IN (SELECT kept.origin FROM kept))
SELECT count(*) FROM kept;

-- name: RunsOwedErasures :many
SELECT DISTINCT run_id FROM erasures WHERE run_id > @after::uuid ORDER BY run_id LIMIT @page::bigint;

-- name: ForgetPurgedRuns :many
WITH old AS (SELECT p.run_id FROM purged p WHERE p.ended_at < @before::timestamptz LIMIT @page::bigint FOR UPDATE SKIP LOCKED),
old_steps AS (DELETE FROM steps WHERE steps.run_id IN (SELECT old.run_id FROM old)),
old_mentions AS (DELETE FROM mentions WHERE mentions.run_id IN (SELECT old.run_id FROM old))
DELETE FROM purged WHERE purged.run_id IN (SELECT old.run_id FROM old) RETURNING purged.run_id;
