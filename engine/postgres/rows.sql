-- The catalog's rows, from the given_ tables. The fixed numbers are those that PostgreSQL has for the same things:
-- 10 the owner, 11 pg_catalog, 100 the default collation, 750 array_in, 2400 array_recv, 1259 pg_class.
INSERT INTO pg_roles BY NAME SELECT 10 AS oid, name AS rolname, is_admin AS rolsuper, true AS rolinherit,
    true AS rolcanlogin, -1 AS rolconnlimit, '********' AS rolpassword FROM given_reader;
CREATE VIEW pg_user AS SELECT rolname AS usename, oid AS usesysid, false AS usecreatedb, rolsuper AS usesuper,
    false AS userepl, false AS usebypassrls, rolpassword AS passwd, rolvaliduntil AS valuntil, rolconfig AS useconfig
    FROM pg_roles;
INSERT INTO pg_tablespace BY NAME SELECT 1663 AS oid, 'pg_default' AS spcname, 10 AS spcowner;
INSERT INTO pg_am BY NAME SELECT 2 AS oid, 'heap' AS amname, 't' AS amtype;
INSERT INTO pg_collation BY NAME SELECT 100 AS oid, 'default' AS collname, 11 AS collnamespace, 10 AS collowner,
    'd' AS collprovider, true AS collisdeterministic, -1 AS collencoding;
INSERT INTO pg_database BY NAME SELECT oid, name AS datname, 10 AS datdba, 6 AS encoding, 'c' AS datlocprovider,
    true AS datallowconn, -1 AS datconnlimit, 1663 AS dattablespace, 'C' AS datcollate, 'C' AS datctype
    FROM given_databases;
INSERT INTO pg_namespace BY NAME SELECT oid, name AS nspname, 10 AS nspowner
    FROM (VALUES (11, 'pg_catalog'), (13000, 'information_schema') UNION ALL FROM given_schemas) AS schemas(oid, name);

-- Drivers tell an array's type by the functions that read it.
INSERT INTO pg_proc BY NAME SELECT oid, name AS proname, 11 AS pronamespace, 10 AS proowner, 'f' AS prokind FROM (
    VALUES (750, 'array_in'), (2400, 'array_recv')
    UNION ALL SELECT 5000 + oid, name || 'in' FROM given_types
    UNION ALL SELECT 9000 + oid, name || 'recv' FROM given_types) AS functions(oid, name);
INSERT INTO pg_type BY NAME SELECT *, 11 AS typnamespace, 10 AS typowner, 'b' AS typtype, true AS typisdefined,
    ',' AS typdelim, 'i' AS typalign, CASE typlen WHEN -1 THEN 'x' ELSE 'p' END AS typstorage, -1 AS typtypmod,
    typlen BETWEEN 1 AND 8 AS typbyval FROM (
    SELECT oid, name AS typname, size AS typlen, category AS typcategory, 0 AS typelem, array_oid AS typarray,
        5000 + oid AS typinput, 9000 + oid AS typreceive, CASE category WHEN 'S' THEN 100 ELSE 0 END AS typcollation
        FROM given_types
    UNION ALL SELECT array_oid, '_' || name, -1, 'A', oid, 0, 750, 2400, CASE category WHEN 'S' THEN 100 ELSE 0 END
        FROM given_types);

INSERT INTO pg_class BY NAME SELECT r.oid, r.name AS relname, s.oid AS relnamespace, 10 AS relowner,
    CASE WHEN is_view THEN 0 ELSE 2 END AS relam, -1 AS reltuples, 'p' AS relpersistence,
    CASE WHEN is_view THEN 'v' ELSE 'r' END AS relkind, (SELECT count(*) FROM given_columns WHERE relation = r.oid) AS relnatts,
    true AS relispopulated, CASE WHEN is_view THEN 'n' ELSE 'd' END AS relreplident
    FROM given_relations AS r JOIN given_schemas AS s ON s.name = r.schema ORDER BY r.rowid;
INSERT INTO pg_attribute BY NAME SELECT relation AS attrelid, name AS attname, type AS atttypid, -1 AS attstattarget,
    typlen AS attlen, position AS attnum, (typelem > 0)::INT AS attndims, -1 AS attcacheoff, modifier AS atttypmod,
    typbyval AS attbyval, typalign AS attalign, typstorage AS attstorage, true AS attislocal, typcollation AS attcollation
    FROM given_columns AS c JOIN pg_type ON oid = type ORDER BY c.rowid;
INSERT INTO pg_description BY NAME SELECT *, 1259 AS classoid FROM (
    SELECT oid AS objoid, 0 AS objsubid, description FROM given_relations
    UNION ALL SELECT relation, position, description FROM given_columns) WHERE description IS NOT NULL;
INSERT INTO pg_stat_user_tables BY NAME SELECT oid AS relid, schema AS schemaname, name AS relname
    FROM given_relations WHERE NOT is_view;
CREATE VIEW pg_stat_all_tables AS FROM pg_stat_user_tables;
CREATE VIEW pg_tables AS SELECT schema AS schemaname, r.name AS tablename, reader.name AS tableowner,
    NULL::TEXT AS tablespace, false AS hasindexes, false AS hasrules, false AS hastriggers, false AS rowsecurity
    FROM given_relations AS r, given_reader AS reader WHERE NOT is_view;
CREATE VIEW pg_views AS SELECT schema AS schemaname, r.name AS viewname, reader.name AS viewowner,
    NULL::TEXT AS definition FROM given_relations AS r, given_reader AS reader WHERE is_view;

INSERT INTO standard_schema.character_sets BY NAME SELECT 'UTF8' AS character_set_name, 'UCS' AS character_repertoire,
    'UTF8' AS form_of_use, database AS default_collate_catalog FROM given_reader;
INSERT INTO standard_schema.schemata BY NAME SELECT database AS catalog_name, nspname AS schema_name,
    name AS schema_owner FROM pg_namespace, given_reader;
INSERT INTO standard_schema.tables BY NAME SELECT database AS table_catalog, schema AS table_schema, r.name AS table_name,
    CASE WHEN is_view THEN 'VIEW' ELSE 'BASE TABLE' END AS table_type, 'NO' AS is_insertable_into, 'NO' AS is_typed
    FROM given_relations AS r, given_reader ORDER BY r.rowid;
INSERT INTO standard_schema.views BY NAME SELECT table_catalog, table_schema, table_name, 'NONE' AS check_option,
    'NO' AS is_updatable, is_insertable_into FROM standard_schema.tables WHERE table_type = 'VIEW';
INSERT INTO standard_schema.table_privileges BY NAME SELECT name AS grantor, name AS grantee, table_catalog, table_schema,
    table_name, 'SELECT' AS privilege_type, 'NO' AS is_grantable, 'YES' AS with_hierarchy
    FROM standard_schema.tables, given_reader;
CREATE VIEW standard_schema.role_table_grants AS FROM standard_schema.table_privileges;
INSERT INTO standard_schema.columns BY NAME SELECT database AS table_catalog, r.schema AS table_schema,
    r.name AS table_name, c.name AS column_name, position AS ordinal_position, 'YES' AS is_nullable,
    coalesce(t.sql_name, 'ARRAY') AS data_type,
    CASE t.name WHEN 'int2' THEN 16 WHEN 'int4' THEN 32 WHEN 'int8' THEN 64 WHEN 'float4' THEN 24 WHEN 'float8' THEN 53
        WHEN 'numeric' THEN (nullif(modifier, -1) - 4) >> 16 END AS numeric_precision,
    CASE WHEN t.name = 'numeric' THEN 10 WHEN t.category = 'N' THEN 2 END AS numeric_precision_radix,
    CASE WHEN t.name = 'numeric' THEN (nullif(modifier, -1) - 4) & 65535 WHEN t.name IN ('int2', 'int4', 'int8') THEN 0
        END AS numeric_scale,
    CASE WHEN t.name = 'date' THEN 0 WHEN t.category IN ('D', 'T') THEN 6 END AS datetime_precision,
    database AS udt_catalog, 'pg_catalog' AS udt_schema, typname AS udt_name, position AS dtd_identifier,
    'NO' AS is_self_referencing, 'NO' AS is_identity, 'NO' AS identity_cycle, 'NEVER' AS is_generated, 'NO' AS is_updatable
    FROM given_columns AS c JOIN given_relations AS r ON r.oid = relation JOIN pg_type ON pg_type.oid = type
    LEFT JOIN given_types AS t ON t.oid = type, given_reader ORDER BY c.rowid;

-- Each object with the name that it prints as, and all that find it.
INSERT INTO lookups WITH objects(kind, oid, name, spellings) AS (
    SELECT 'regclass', oid, CASE WHEN is_visible THEN '' ELSE quote_ident(schema) || '.' END || quote_ident(name),
        [schema || '.' || name, CASE WHEN is_visible THEN name END] FROM given_relations
    UNION ALL SELECT 'regclass', oid, name, [name, 'pg_catalog.' || name] FROM (VALUES (1213, 'pg_tablespace'),
        (1247, 'pg_type'), (1249, 'pg_attribute'), (1255, 'pg_proc'), (1259, 'pg_class'), (1260, 'pg_authid'),
        (1262, 'pg_database'), (2604, 'pg_attrdef'), (2606, 'pg_constraint'), (2615, 'pg_namespace'),
        (2618, 'pg_rewrite'), (2620, 'pg_trigger'), (3079, 'pg_extension')) AS own(oid, name)
    UNION ALL SELECT 'regtype', oid, sql_name, [name, sql_name, 'pg_catalog.' || name] FROM given_types
    UNION ALL SELECT 'regtype', array_oid, sql_name || '[]', ['_' || name, name || '[]', sql_name || '[]'] FROM given_types
    UNION ALL SELECT 'regnamespace', oid, quote_ident(nspname), [nspname] FROM pg_namespace
    UNION ALL SELECT 'regrole', oid, rolname, [rolname] FROM pg_roles
    UNION ALL SELECT 'regproc', oid, proname, [proname, 'pg_catalog.' || proname] FROM pg_proc)
SELECT (SELECT map(list(key), list(oid)) FROM (SELECT kind || ' ' || lower(replace(spelling, '"', '')) AS key,
        min(oid) AS oid FROM objects, unnest(spellings) AS each(spelling) WHERE spelling IS NOT NULL GROUP BY 1)),
    (SELECT map(list(kind || ' ' || oid), list(name)) FROM objects),
    (SELECT map(list(objoid || ' ' || objsubid), list(description)) FROM pg_description),
    (SELECT coalesce(list(oid), []) FROM given_relations WHERE is_visible);
