-- A small made-up shop for the examples, in SQL that SQLite, PostgreSQL and MariaDB all accept.
-- A table that exists already is left as it is.

CREATE TABLE IF NOT EXISTS customers AS
SELECT 1 AS id, 'Alder Tools' AS name, 'es' AS country
UNION ALL SELECT 2, ' Birch & Beam ', 'GB'
UNION ALL SELECT 3, 'Cañada Foods, S.A.', 'MX'
UNION ALL SELECT 4, 'Delta Dyes', NULL;

CREATE TABLE IF NOT EXISTS orders AS
SELECT 101 AS id, 1 AS customer_id, '2024-01-15' AS ordered_on, 'BOLT-8' AS product, 12000 AS cents
UNION ALL SELECT 102, 1, '2024-02-03', 'PUMP-2', 98000
UNION ALL SELECT 103, 2, '2024-02-10', 'BOLT-8', 4500
UNION ALL SELECT 104, 3, '2024-02-21', 'HOSE-5', 30000
UNION ALL SELECT 105, 3, '2024-03-01', 'HOSE-5', 7550;

CREATE TABLE IF NOT EXISTS products AS
SELECT 'BOLT-8' AS code, 'Bolts, 8 mm' AS name, 'S1' AS supplier
UNION ALL SELECT 'HOSE-5', 'Hose, 5 m', 'S2'
UNION ALL SELECT 'PUMP-2', 'Pump, 2 kW', 'S2';

CREATE TABLE IF NOT EXISTS suppliers AS
SELECT 'S1' AS code, 'Fastener Works' AS name
UNION ALL SELECT 'S2', 'Flow Supply';
