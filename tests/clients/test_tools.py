"""Tools that are not run here. Each query has the forms that the tool's source, or a report of its traffic, shows."""
import pytest

SEARCH_PATH = """(SELECT CASE WHEN trim(s[i]) = '"$user"' THEN user ELSE trim(s[i]) END
    FROM generate_series(array_lower(string_to_array(current_setting('search_path'),','),1),
        array_upper(string_to_array(current_setting('search_path'),','),1)) as i,
    string_to_array(current_setting('search_path'),',') s)"""

ALIKE = {
    "Tableau": [
        "show lc_collate",
        'SELECT "t"."COL" FROM (SELECT 1 AS "COL") "t" GROUP BY 1 LIMIT 1',
        """/*+ require_index */ SELECT CAST(TRUNC(EXTRACT(YEAR FROM "sales"."ts")) AS INTEGER) AS "yr:ts:ok",
            CAST("sales"."channel" AS TEXT) AS "channel", SUM("sales"."price") AS "sum:price:ok"
            FROM "public"."sales" "sales" GROUP BY 1, 2 ORDER BY 2""",
        """SELECT TO_CHAR(ts, 'FMMonth YYYY'), TO_CHAR(ts, 'Day, DD.MM.YY HH24:MI "at" Q'), TO_CHAR(ts, 'YYYY-MM-DD"T"HH12 am WW D MON'),
            TO_DATE('5 Mar 2024', 'DD Mon YYYY') FROM sales WHERE id IN (7, 2000) ORDER BY id""",
    ],
    "Power BI": [
        "select character_set_name from INFORMATION_SCHEMA.character_sets",
        """select TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE from INFORMATION_SCHEMA.tables
            where TABLE_SCHEMA not in ('information_schema', 'pg_catalog') and TABLE_TYPE <> 'VIEW' order by TABLE_SCHEMA, TABLE_NAME""",
        """select COLUMN_NAME, ORDINAL_POSITION, IS_NULLABLE, NUMERIC_PRECISION, NUMERIC_SCALE, DATETIME_PRECISION,
            case when (data_type like '%unsigned%') then DATA_TYPE || ' unsigned' else DATA_TYPE end as DATA_TYPE
            from INFORMATION_SCHEMA.columns where TABLE_SCHEMA = 'public' and TABLE_NAME = 'sales' order by ORDINAL_POSITION""",
        """select fk.TABLE_NAME, fk.COLUMN_NAME, c.CONSTRAINT_SCHEMA || '_' || c.CONSTRAINT_NAME
            from (select distinct constraint_schema, constraint_name, unique_constraint_name
                from INFORMATION_SCHEMA.REFERENTIAL_CONSTRAINTS) c
            join INFORMATION_SCHEMA.KEY_COLUMN_USAGE fk on c.CONSTRAINT_NAME = fk.CONSTRAINT_NAME
            join INFORMATION_SCHEMA.table_constraints t on t.CONSTRAINT_TYPE in ('PRIMARY KEY', 'UNIQUE')""",
        """SELECT ns.nspname, a.typname, a.oid, a.typrelid, a.typbasetype,
            CASE WHEN pg_proc.proname='array_recv' THEN 'a' ELSE a.typtype END AS type,
            CASE WHEN pg_proc.proname='array_recv' THEN a.typelem WHEN a.typtype='r' THEN rngsubtype
                WHEN a.typtype='m' THEN (SELECT rngtypid FROM pg_range WHERE rngmultitypid = a.oid) ELSE 0 END AS elemoid
            FROM pg_type AS a JOIN pg_namespace AS ns ON (ns.oid = a.typnamespace) JOIN pg_proc ON pg_proc.oid = a.typreceive
            LEFT OUTER JOIN pg_class AS cls ON (cls.oid = a.typrelid) LEFT OUTER JOIN pg_range ON (pg_range.rngtypid = a.oid)
            WHERE a.typtype IN ('b', 'r', 'e', 'd') AND a.typname IN ('int4', '_int4', 'numeric') ORDER BY a.oid""",
        "SELECT pg_type.oid, enumlabel FROM pg_enum JOIN pg_type ON pg_type.oid=enumtypid ORDER BY oid, enumsortorder",
        """/*+ require_index */ select "rows"."channel" as "channel", sum("rows"."price") as "a0"
            from (select "_"."channel", "_"."price" from "public"."sales" "_" where "_"."qty" = 1) "rows"
            group by "channel" order by 1 limit 1000001""",
    ],
    "Metabase": [
        "show timezone",
        """SELECT n.nspname AS schema, c.relname AS name, d.description, NULLIF(stat.n_live_tup, stat.n_live_tup)
            FROM pg_catalog.pg_class AS c INNER JOIN pg_catalog.pg_namespace AS n ON c.relnamespace = n.oid
            LEFT JOIN pg_catalog.pg_description AS d ON c.oid = d.objoid AND d.objsubid = '0' AND d.classoid = 'pg_class'::regclass
            LEFT JOIN pg_stat_user_tables AS stat ON n.nspname = stat.schemaname AND c.relname = stat.relname
            WHERE n.nspname !~ '^pg_' AND n.nspname <> 'information_schema' AND c.relkind in ('r', 'p') ORDER BY 1, 2""",
        """SELECT c.column_name, FORMAT('%s', c.udt_name), FORMAT('"%s"."%s"', c.udt_schema, c.udt_name), c.ordinal_position - 1,
            COL_DESCRIPTION(CAST(CAST(FORMAT('%I.%I', CAST(c.table_schema AS TEXT), CAST(c.table_name AS TEXT)) AS REGCLASS) AS OID),
                c.ordinal_position), column_default LIKE '%nextval(%' OR is_identity <> 'NO', is_generated = 'ALWAYS'
            FROM information_schema.columns AS c WHERE c.table_schema !~ '^information_schema|catalog_history|pg_'
            AND c.table_name IN ('sales', 'staff') ORDER BY c.table_name, 4""",
        """SELECT c.conname, a.attname FROM pg_constraint c JOIN pg_attribute a ON c.conrelid = a.attrelid
            WHERE c.contype = 'f'::char AND a.attnum = ANY(c.conkey)""",
        """SELECT t.objectname, pg_catalog.has_any_column_privilege(current_user, '"' || t.schemaname || '"."' || t.objectname || '"',
            'select') FROM (select schemaname, tablename as objectname from pg_catalog.pg_tables
                union select schemaname, matviewname from pg_catalog.pg_matviews) t
            WHERE t.schemaname = 'hr' AND pg_catalog.has_schema_privilege(current_user, t.schemaname, 'usage')""",
        "SELECT nspname, typname FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace"
        " WHERE t.oid IN (SELECT DISTINCT enumtypid FROM pg_enum e)",
        """/*+ require_index */ SELECT CAST(DATE_TRUNC('month', "public"."sales"."ts") AS date) AS "ts", COUNT(*) AS "count"
            FROM "public"."sales" GROUP BY DATE_TRUNC('month', "public"."sales"."ts")
            ORDER BY DATE_TRUNC('month', "public"."sales"."ts") ASC""",
    ],
    "Grafana": [
        "SELECT current_setting('server_version_num')::int/100 > 1000 as version",
        "SELECT extversion FROM pg_extension WHERE extname = 'timescaledb'",
        f"""select quote_ident(table_name) as "table" from information_schema.tables
            where quote_ident(table_schema) IN {SEARCH_PATH} and table_type <> 'VIEW' order by 1""",
        f"""SELECT quote_ident(column_name) AS "column", data_type AS "type" FROM information_schema.columns WHERE
            CASE WHEN array_length(parse_ident('hr."staff"'),1) = 2
            THEN quote_ident(table_schema) = (parse_ident('hr."staff"'))[1] AND quote_ident(table_name) = (parse_ident('hr.Staff'))[2]
            ELSE quote_ident(table_name) = 'staff' AND quote_ident(table_schema) IN {SEARCH_PATH} END""",
        """SELECT floor(extract(epoch from ts)/86400)*86400 AS "time", count(*) FROM sales
            WHERE ts BETWEEN '2024-01-02T00:00:00Z' AND '2024-01-04T12:00:00Z' GROUP BY 1 ORDER BY 1""",
    ],
    "DBeaver": [
        "SELECT current_schema(),session_user",
        "SHOW search_path",
        """SELECT n.nspname, d.description FROM pg_catalog.pg_namespace n LEFT OUTER JOIN pg_catalog.pg_description d
            ON d.objoid=n.oid AND d.objsubid=0 AND d.classoid='pg_namespace'::regclass WHERE nspname = 'hr'""",
        "SELECT db.datallowconn, db.encoding FROM pg_catalog.pg_database db WHERE datname=current_database()",
        "select name, setting from pg_catalog.pg_settings where name='standard_conforming_strings'",
        "select count(*) > 50 from pg_catalog.pg_get_keywords() where word <> ALL ('{a,abs,absolute}'::text[])",
        """SELECT t.typname, c.relkind, format_type(nullif(t.typbasetype, 0), t.typtypmod) as base_type_name FROM pg_catalog.pg_type t
            LEFT OUTER JOIN pg_catalog.pg_type et ON et.oid=t.typelem LEFT OUTER JOIN pg_catalog.pg_class c ON c.oid=t.typrelid
            WHERE t.oid = 1007 AND (c.relkind IS NULL OR c.relkind = 'c') AND (et.typcategory IS NULL OR et.typcategory <> 'C')""",
        """SELECT c.relname, pg_catalog.pg_get_expr(c.relpartbound, c.oid), pg_catalog.pg_get_partkeydef(c.oid), c.oid::regclass::text
            FROM pg_catalog.pg_class c WHERE c.relnamespace='hr'::regnamespace AND c.relkind not in ('i','I','c')""",
        """SELECT a.attname, a.atttypid::regtype::text, pg_catalog.pg_get_expr(ad.adbin, ad.adrelid, true), dsc.description, dep.objid
            FROM pg_catalog.pg_attribute a INNER JOIN pg_catalog.pg_class c ON (a.attrelid=c.oid)
            LEFT OUTER JOIN pg_catalog.pg_attrdef ad ON (a.attrelid=ad.adrelid AND a.attnum = ad.adnum)
            LEFT OUTER JOIN pg_catalog.pg_description dsc ON (c.oid=dsc.objoid AND a.attnum = dsc.objsubid)
            LEFT OUTER JOIN pg_depend dep on dep.refobjid = a.attrelid AND dep.deptype = 'i' and dep.refobjsubid = a.attnum
                and dep.classid = dep.refclassid
            WHERE NOT a.attisdropped AND a.attnum > 0 AND c.oid='public.sales'::regclass ORDER BY a.attnum""",
        """SELECT typinput='pg_catalog.array_in'::regproc as is_array, typtype, typname FROM pg_catalog.pg_type
            LEFT JOIN (select ns.oid as nspoid, ns.nspname, r.r from pg_namespace as ns
                join (select s.r, (current_schemas(false))[s.r] as nspname
                    from generate_series(1, array_upper(current_schemas(false), 1)) as s(r)) as r using (nspname)) as sp
            ON sp.nspoid = typnamespace WHERE pg_type.oid IN (23, 1007) ORDER BY sp.r, pg_type.oid DESC""",
        """SELECT i.indexrelid, i.indkey as keys, pg_catalog.pg_relation_size(i.indexrelid), pg_catalog.pg_stat_get_numscans(i.indexrelid)
            FROM pg_catalog.pg_index i WHERE i.indrelid = 'sales'::regclass::oid""",
    ],
}


@pytest.mark.parametrize("sql", [pytest.param(sql, id=f"{tool} {i}") for tool in ALIKE for i, sql in enumerate(ALIKE[tool])])
def test_the_answer_is_postgresqls(db, peer, sql):
    assert db.execute(sql).fetchall() == peer.execute(sql).fetchall()
