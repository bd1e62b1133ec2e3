-- The catalog's functions. A macro that looks something up takes it from a map in this table's one row: a subquery that
-- depended on its argument could not stand in a join's condition, and could capture the caller's names.
CREATE TABLE lookups(oids MAP(TEXT, UINTEGER), names MAP(TEXT, TEXT), descriptions MAP(TEXT, TEXT), visible UINTEGER[]);

-- Operators.
CREATE MACRO "~@"(subject, pattern) AS regexp_matches(subject::TEXT, pattern);
CREATE MACRO "!~@"(subject, pattern) AS NOT regexp_matches(subject::TEXT, pattern);
CREATE MACRO "~*"(subject, pattern) AS regexp_matches(subject::TEXT, pattern, 'i');
CREATE MACRO "!~*"(subject, pattern) AS NOT regexp_matches(subject::TEXT, pattern, 'i');
CREATE MACRO "~~"(subject, pattern) AS like_escape(subject::TEXT, pattern, '\');
CREATE MACRO "!~~"(subject, pattern) AS NOT like_escape(subject::TEXT, pattern, '\');
CREATE MACRO "~~*"(subject, pattern) AS ilike_escape(subject::TEXT, pattern, '\');
CREATE MACRO "!~~*"(subject, pattern) AS NOT ilike_escape(subject::TEXT, pattern, '\');

-- Text and arrays.
CREATE MACRO quote_ident(word) AS CASE
    WHEN regexp_matches(word, '^[a-z_][a-z0-9_$]*$') AND word NOT IN ('all', 'and', 'case', 'check', 'column', 'default',
        'desc', 'end', 'from', 'group', 'in', 'limit', 'offset', 'on', 'or', 'order', 'select', 'table', 'to', 'user',
        'when', 'where', 'window') THEN word
    ELSE '"' || replace(word, '"', '""') || '"' END;
CREATE MACRO quote_literal(phrase) AS '''' || replace(phrase::TEXT, '''', '''''') || '''';
CREATE MACRO parse_ident(dotted) AS list_transform(regexp_extract_all(dotted, '("[^"]*")+|[^.]+'),
    lambda part: CASE WHEN part[1] = '"' THEN replace(part[2:-2], '""', '"') ELSE lower(trim(part)) END);
CREATE MACRO fill_in(pattern, arguments) AS list_aggregate(list_transform(string_split(pattern, '%'), lambda part, n: CASE
    WHEN n = 1 THEN part
    WHEN part[1] = 'I' THEN quote_ident(arguments[n - 1]) || part[2:]
    WHEN part[1] = 'L' THEN coalesce(quote_literal(arguments[n - 1]), 'NULL') || part[2:]
    WHEN part[1] = 's' THEN coalesce(arguments[n - 1], '') || part[2:]
    ELSE error('format() takes only %s, %I and %L') END), 'string_agg', '');
CREATE MACRO format(pattern, a) AS fill_in(pattern, [a::TEXT]),
    (pattern, a, b) AS fill_in(pattern, [a::TEXT, b::TEXT]),
    (pattern, a, b, c) AS fill_in(pattern, [a::TEXT, b::TEXT, c::TEXT]);
CREATE MACRO array_lower(items, dimension) AS CASE WHEN len(items) > 0 THEN 1 END;
CREATE MACRO array_upper(items, dimension) AS nullif(len(items), 0)::INT4;
CREATE MACRO standard_schema._pg_expandarray(items) AS
    unnest(list_transform(items, lambda item, place: {'x': item, 'n': place}));

-- Objects, by name or by number.
CREATE MACRO find_object(object, kind) AS coalesce(try_cast(object::TEXT AS UINTEGER),
    (SELECT oids FROM lookups)[kind || ' ' || lower(replace(object::TEXT, '"', ''))]);
CREATE MACRO object_oid(object, kind) AS CASE WHEN object IS NOT NULL THEN
    coalesce(find_object(object, kind), error('"' || object::TEXT || '" does not exist')) END;
CREATE MACRO object_name(object, kind) AS
    coalesce((SELECT names FROM lookups)[kind || ' ' || object_oid(object, kind)], nullif(object::TEXT, '0'),
        CASE WHEN object IS NOT NULL THEN '-' END);
CREATE MACRO to_regclass(object) AS find_object(object, 'regclass');
CREATE MACRO to_regtype(object) AS find_object(object, 'regtype');
CREATE MACRO to_regnamespace(object) AS find_object(object, 'regnamespace');
CREATE MACRO pg_get_userbyid(object) AS object_name(object, 'regrole');
CREATE MACRO format_type(object, modifier) AS CASE
    WHEN object::INT8 IN (1700, 1231) AND modifier >= 4 THEN 'numeric(' || ((modifier - 4) >> 16) || ',' ||
        ((modifier - 4) & 65535) || ')' || CASE object::INT8 WHEN 1231 THEN '[]' ELSE '' END
    ELSE object_name(object, 'regtype') END;
CREATE MACRO col_description(object, place) AS (SELECT descriptions FROM lookups)[object::TEXT || ' ' || place];
CREATE MACRO obj_description(object) AS col_description(object, 0), (object, kind) AS col_description(object, 0);
CREATE MACRO pg_table_is_visible(object) AS list_contains((SELECT visible FROM lookups), object::UINTEGER);
CREATE MACRO pg_type_is_visible(object) AS true;
CREATE MACRO pg_function_is_visible(object) AS true;
CREATE MACRO pg_collation_is_visible(object) AS true;

-- All that is listed may be read, and nothing else may be done.
CREATE MACRO is_reading(privileges) AS regexp_matches(privileges, '(^|,) *(select|usage|connect|execute) *(,|$)', 'i');
CREATE MACRO may_read(object, privileges) AS is_reading(privileges) AND to_regclass(object) IS NOT NULL;
CREATE MACRO has_table_privilege(object, privileges) AS may_read(object, privileges),
    (who, object, privileges) AS may_read(object, privileges);
CREATE MACRO has_any_column_privilege(object, privileges) AS may_read(object, privileges),
    (who, object, privileges) AS may_read(object, privileges);
CREATE MACRO has_column_privilege(object, part, privileges) AS may_read(object, privileges),
    (who, object, part, privileges) AS may_read(object, privileges);
CREATE MACRO has_schema_privilege(object, privileges) AS is_reading(privileges),
    (who, object, privileges) AS is_reading(privileges);
CREATE MACRO has_database_privilege(object, privileges) AS is_reading(privileges),
    (who, object, privileges) AS is_reading(privileges);
CREATE MACRO has_function_privilege(object, privileges) AS is_reading(privileges),
    (who, object, privileges) AS is_reading(privileges);
CREATE MACRO pg_has_role(object, privileges) AS true, (who, object, privileges) AS true;

-- Settings. The door carries out set_config.
CREATE VIEW pg_settings AS SELECT name, setting, NULL::TEXT AS unit, 'Client Connection Defaults' AS category,
    NULL::TEXT AS short_desc, NULL::TEXT AS extra_desc, 'user' AS context, 'string' AS vartype, 'session' AS source,
    NULL::TEXT AS min_val, NULL::TEXT AS max_val, NULL::TEXT[] AS enumvals, setting AS boot_val, setting AS reset_val,
    NULL::TEXT AS sourcefile, NULL::INT4 AS sourceline, false AS pending_restart FROM given_settings;
CREATE MACRO pg_show_all_settings() AS TABLE FROM pg_settings;
CREATE MACRO current_setting(wanted) AS (SELECT map(list(lower(name)), list(setting)) FROM pg_settings)[lower(wanted)];
CREATE MACRO set_config(wanted, setting, is_local) AS setting::TEXT;
CREATE MACRO pg_get_keywords() AS TABLE SELECT keyword_name AS word, upper(keyword_category[1]) AS catcode,
    keyword_category AS catdesc FROM duckdb_keywords();
CREATE VIEW pg_timezone_names AS FROM pg_timezone_names();
CREATE MACRO pg_encoding_to_char(encoding) AS 'UTF8';
CREATE MACRO pg_client_encoding() AS 'UTF8';
CREATE MACRO getdatabaseencoding() AS 'UTF8';
CREATE MACRO pg_is_in_recovery() AS false;
CREATE MACRO pg_my_temp_schema() AS 0::UINTEGER;
CREATE MACRO pg_is_other_temp_schema(object) AS false;
CREATE MACRO pg_advisory_unlock_all() AS '';

-- There is nothing for these to tell.
CREATE MACRO shobj_description(object, kind) AS NULL::TEXT;
CREATE MACRO pg_get_expr(tree, object) AS NULL::TEXT, (tree, object, pretty) AS NULL::TEXT;
CREATE MACRO pg_get_viewdef(object) AS NULL::TEXT, (object, pretty) AS NULL::TEXT;
CREATE MACRO pg_get_indexdef(object) AS NULL::TEXT, (object, place, pretty) AS NULL::TEXT;
CREATE MACRO pg_get_constraintdef(object) AS NULL::TEXT, (object, pretty) AS NULL::TEXT;
CREATE MACRO pg_get_triggerdef(object) AS NULL::TEXT, (object, pretty) AS NULL::TEXT;
CREATE MACRO pg_get_ruledef(object) AS NULL::TEXT, (object, pretty) AS NULL::TEXT;
CREATE MACRO pg_get_partkeydef(object) AS NULL::TEXT;
CREATE MACRO pg_get_statisticsobjdef_columns(object) AS NULL::TEXT;
CREATE MACRO pg_get_serial_sequence(object, part) AS NULL::TEXT;
CREATE MACRO pg_get_functiondef(object) AS NULL::TEXT;
CREATE MACRO pg_get_function_result(object) AS NULL::TEXT;
CREATE MACRO pg_get_function_arguments(object) AS NULL::TEXT;
CREATE MACRO pg_get_function_identity_arguments(object) AS NULL::TEXT;
CREATE MACRO pg_tablespace_location(object) AS '';
CREATE MACRO pg_relation_is_publishable(object) AS false;
CREATE MACRO pg_relation_size(object) AS NULL::INT8;
CREATE MACRO pg_table_size(object) AS NULL::INT8;
CREATE MACRO pg_indexes_size(object) AS NULL::INT8;
CREATE MACRO pg_total_relation_size(object) AS NULL::INT8;
CREATE MACRO pg_database_size(object) AS NULL::INT8;
CREATE MACRO pg_stat_get_numscans(object) AS 0::INT8;
CREATE MACRO pg_size_pretty(size) AS format_bytes(size::INT8);
