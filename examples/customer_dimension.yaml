# For a server, set `kind`, `host` and `user`, and put the password in WAREHOUSE_PASSWORD.
resources:
  warehouse:
    config:
      kind: sqlite # or mariadb, or postgres
      host: localhost
      user: etl
ops:
  build_dimension:
    config:
      key_account_cents: 30000
