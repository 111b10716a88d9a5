select 1 where (select sum(total) from {{ ref('spending') }}) <> (select sum(amount) from {{ ref('orders') }})
