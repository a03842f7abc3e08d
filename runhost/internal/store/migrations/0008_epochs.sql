-- +goose Up
-- An epoch begins after a restore. The last row is the current one.
CREATE TABLE epochs (
    n          bigint PRIMARY KEY,
    name       text NOT NULL UNIQUE,
    id         uuid NOT NULL DEFAULT gen_random_uuid(), -- differs even when one backup is restored twice
    began_at   timestamptz NOT NULL DEFAULT now(),
    resumed_at timestamptz,
    in_doubt   bigint NOT NULL DEFAULT 0, -- the Effects that were open when it began
    -- A dump carries these two along, and cannot carry the row's real xmin and table.
    written_in xid8 NOT NULL DEFAULT pg_current_xact_id(),
    written_to oid NOT NULL
);
INSERT INTO epochs (n, name, resumed_at, written_to) VALUES (1, 'first', now(), 'epochs'::regclass);

-- Whether this database was loaded from a dump since its epoch began.
CREATE FUNCTION is_restored() RETURNS boolean LANGUAGE sql STABLE
RETURN (SELECT xmin <> written_in::xid OR tableoid <> written_to FROM epochs ORDER BY n DESC LIMIT 1);

CREATE FUNCTION is_held() RETURNS boolean LANGUAGE sql STABLE
RETURN coalesce(is_restored() OR (SELECT resumed_at IS NULL FROM epochs ORDER BY n DESC LIMIT 1), true);
