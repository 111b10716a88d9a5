gcp:
  conn_type: generic
  description: null
  extra: null
  host: null
  login: '007'
  password: '0123'
  port: null
  schema: null
lite:
  conn_type: sqlite
  description: null
  extra: null
  host: /tmp/Data/x.db
  login: null
  password: null
  port: null
  schema: null
pg:
  conn_type: postgres
  description: "The shop: \xF1"
  extra: '{"sslmode": "require"}'
  host: db.example
  login: us@er
  password: p/w#d
  port: 5432
  schema: shop
web:
  conn_type: http
  description: null
  extra: '{"headers": {"Authorization": "Bearer abc"}, "n": 3}'
  host: https://api.example/v1
  login: null
  password: null
  port: null
  schema: null
