-- name: OpenGateNames :many
-- One index probe for each Workflow and name, however many Gates are open.
WITH RECURSIVE names AS (
    (SELECT g.workflow, g.name FROM gates g ORDER BY g.workflow, g.name LIMIT 1)
    UNION ALL
    SELECT following.workflow, following.name FROM names CROSS JOIN LATERAL (
        SELECT g.workflow, g.name FROM gates g
        WHERE (g.workflow, g.name) > (names.workflow, names.name)
        ORDER BY g.workflow, g.name LIMIT 1
    ) following
)
SELECT workflow::text, name::text FROM names;

-- name: ListGates :many
SELECT g.opening, g.run_id, g.opened_at
FROM (SELECT unnest(@workflow::text[]) AS workflow, unnest(@name::text[]) AS name) n
CROSS JOIN LATERAL (
    SELECT * FROM gates
    WHERE gates.workflow = n.workflow AND gates.name = n.name
      AND (gates.opened_at, gates.opening) > (@after_at::timestamptz, @after_opening::text)
    ORDER BY gates.opened_at, gates.opening
    LIMIT @page::bigint
) g
ORDER BY g.opened_at, g.opening
LIMIT @page::bigint;

-- name: FindListeningGates :many
-- The Gates with one of these keys, and every Gate of the listeners in @unkeyed.
SELECT opening, run_id
FROM (
    SELECT g.opening, g.run_id, g.opened_at, g.listener
    FROM (SELECT unnest(@listener::text[]) AS listener, unnest(@key::bytea[]) AS key) k
    CROSS JOIN LATERAL (
        SELECT * FROM gates WHERE gates.listener <> '' AND gates.listener = k.listener AND gates.key = k.key OFFSET 0
    ) g
    WHERE array_position(@unkeyed::text[], k.listener) IS NULL
    UNION ALL
    SELECT g.opening, g.run_id, g.opened_at, g.listener FROM gates g WHERE g.listener <> '' AND g.listener = ANY(@unkeyed::text[])
) found
WHERE (opened_at <= @opened_by::timestamptz OR listener = ANY(@keeping::text[])) AND opening > @after::text
LIMIT @page::bigint;
