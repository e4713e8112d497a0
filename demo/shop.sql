CREATE TABLE items AS SELECT id, 'item ' || id AS name, 100 + id AS cents FROM generate_series(1, 1000) id;
CREATE TABLE orders AS SELECT id FROM generate_series(1, 1000) id;
CREATE TABLE lines AS SELECT 1 + n % 1000 AS order_id, 100 + n AS cents FROM generate_series(1, 5000) n;
ALTER TABLE items ADD PRIMARY KEY (id);
ALTER TABLE orders ADD PRIMARY KEY (id);
ANALYZE;
