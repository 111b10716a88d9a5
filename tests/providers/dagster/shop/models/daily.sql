{{ config(materialized='incremental', unique_key='day') }}
select day, sum(amount) as total from {{ ref('orders') }}
where day between '{{ var("first", "") }}' and '{{ var("last", "") }}'
group by day
