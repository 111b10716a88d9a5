select * from {{ ref('paid') }}
