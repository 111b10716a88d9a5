SELECT count(*) FROM {{ params.table }} WHERE day = '{{ ds }}'
