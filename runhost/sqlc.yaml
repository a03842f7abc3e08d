version: "2"
sql:
  - engine: postgresql
    schema: internal/store/migrations
    queries: internal/store/queries
    gen:
      go:
        package: db
        out: internal/store/db
        sql_package: pgx/v5
        omit_sqlc_version: true
        query_parameter_limit: 2
        overrides:
          - { db_type: uuid, go_type: github.com/google/uuid.UUID }
          - { db_type: timestamptz, go_type: time.Time }
          - { db_type: timestamptz, nullable: true, go_type: { type: Time, import: time, pointer: true } }
          - { db_type: pg_catalog.interval, go_type: time.Duration }
