version: 2
sources:
  - name: raw
    tables:
      - name: sales
models:
  - name: orders
    description: Sales that were paid for.
    columns:
      - name: id
        data_tests: [unique]
      - name: note
        data_tests:
          - not_null:
              config:
                severity: warn
