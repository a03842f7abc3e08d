-- name: CurrentAssembly :one
SELECT assembly FROM instance;

-- name: GetAssembly :one
SELECT kit_version, body FROM assemblies WHERE hash = $1;

-- name: LockAssemblies :exec
LOCK TABLE assemblies IN SHARE ROW EXCLUSIVE MODE;

-- name: RetireAssemblies :exec
UPDATE assemblies SET retired_at = now() WHERE retired_at IS NULL;

-- name: PutAssembly :exec
INSERT INTO assemblies (hash, kit_version, body) VALUES ($1, $2, $3)
ON CONFLICT (hash) DO UPDATE SET retired_at = NULL;

-- name: SetCurrentAssembly :exec
INSERT INTO instance (assembly) VALUES ($1)
ON CONFLICT (singleton) DO UPDATE SET assembly = excluded.assembly;

-- name: LiveAssemblies :many
-- The current one comes first.
SELECT a.hash FROM assemblies a
WHERE a.retired_at IS NULL
   OR (SELECT true FROM runs WHERE runs.assembly = a.hash AND runs.ended_at IS NULL LIMIT 1)
ORDER BY a.retired_at DESC NULLS FIRST;

-- name: HeldAssemblies :many
SELECT a.hash, a.kit_version, r.workflow, r.runs
FROM assemblies a
CROSS JOIN LATERAL (
    SELECT runs.workflow, count(*) AS runs FROM runs
    WHERE runs.assembly = a.hash AND runs.ended_at IS NULL
    GROUP BY runs.workflow
    UNION ALL
    -- A run that has moved on holds it until the Effects that it began there have ended.
    SELECT (SELECT moved.workflow FROM runs moved WHERE moved.id = m.run_id), 1 FROM moves m
    WHERE m.assembly = a.hash AND (m.effects <> '{}') = true
      AND (SELECT true FROM effects e WHERE e.id = ANY(m.effects) AND e.state = 'intent' LIMIT 1)
) r
WHERE a.retired_at IS NOT NULL
ORDER BY a.retired_at, a.hash;

-- name: DeleteUnnamedAssemblies :execrows
-- The hour's wait outlasts any start that was committing as its Assembly was retired.
DELETE FROM assemblies a
WHERE a.retired_at < now() - interval '1 hour'
  AND (SELECT true FROM runs WHERE runs.assembly = a.hash LIMIT 1) IS NULL
  AND (SELECT true FROM moves WHERE moves.assembly = a.hash LIMIT 1) IS NULL;
