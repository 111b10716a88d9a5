{{ config(schema='marts', meta={'dagster': {'group': 'finance'}}) }}
select name, sum(amount) as total
from {{ ref('orders') }} join {{ ref('customers') }} on customer = customers.id
group by name
