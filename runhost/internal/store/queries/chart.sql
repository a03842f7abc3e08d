-- name: GetChart :one
SELECT body FROM charts WHERE name = $1;

-- name: ListCharts :many
SELECT * FROM charts WHERE starts_with(name, @wrapper::text || '/') ORDER BY name;

-- name: PutChart :one
-- Says whether it is new, and how many others the wrapper has.
INSERT INTO charts (name, body) VALUES (@name, @body) ON CONFLICT (name) DO UPDATE SET body = excluded.body
RETURNING (xmax = 0)::boolean AS created,
          (SELECT count(*) FROM charts c WHERE starts_with(c.name, split_part(@name, '/', 1) || '/') AND c.name <> @name) AS others;

-- name: DeleteChart :execrows
DELETE FROM charts WHERE name = $1;
