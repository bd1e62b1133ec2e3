-- The catalog's tables, with the columns that they have in PostgreSQL 15. UINTEGER stands for oid, and letter for "char".
CREATE TYPE letter AS ENUM (SELECT '' UNION ALL SELECT chr(code::INT) FROM range(32, 127) AS codes(code) ORDER BY 1);
CREATE SCHEMA standard_schema;
CREATE TYPE standard_schema.cardinal_number AS INT4;
CREATE TYPE standard_schema.character_data AS TEXT;
CREATE TYPE standard_schema.sql_identifier AS TEXT;
CREATE TYPE standard_schema.yes_or_no AS TEXT;

-- given.c fills these.
CREATE TABLE given_reader(name TEXT, is_admin BOOL, database TEXT);
CREATE TABLE given_databases(oid UINTEGER, name TEXT);
CREATE TABLE given_schemas(oid UINTEGER, name TEXT);
CREATE TABLE given_types(oid UINTEGER, array_oid UINTEGER, name TEXT, sql_name TEXT, size INT2, category TEXT);
CREATE TABLE given_relations(oid UINTEGER, schema TEXT, name TEXT, is_view BOOL, is_visible BOOL, description TEXT);
CREATE TABLE given_columns(relation UINTEGER, position INT2, name TEXT, type UINTEGER, modifier INT4, description TEXT);

-- rows.sql fills these.
CREATE TABLE pg_am(oid UINTEGER DEFAULT 0, amname TEXT, amhandler UINTEGER DEFAULT 0, amtype letter DEFAULT '');
CREATE TABLE pg_attribute(attrelid UINTEGER DEFAULT 0, attname TEXT, atttypid UINTEGER DEFAULT 0,
    attstattarget INT4 DEFAULT 0, attlen INT2 DEFAULT 0, attnum INT2 DEFAULT 0, attndims INT4 DEFAULT 0,
    attcacheoff INT4 DEFAULT 0, atttypmod INT4 DEFAULT 0, attbyval BOOL DEFAULT false, attalign letter DEFAULT '',
    attstorage letter DEFAULT '', attcompression letter DEFAULT '', attnotnull BOOL DEFAULT false,
    atthasdef BOOL DEFAULT false, atthasmissing BOOL DEFAULT false, attidentity letter DEFAULT '',
    attgenerated letter DEFAULT '', attisdropped BOOL DEFAULT false, attislocal BOOL DEFAULT false,
    attinhcount INT4 DEFAULT 0, attcollation UINTEGER DEFAULT 0, attacl TEXT[], attoptions TEXT[], attfdwoptions TEXT[],
    attmissingval TEXT);
CREATE TABLE pg_class(oid UINTEGER DEFAULT 0, relname TEXT, relnamespace UINTEGER DEFAULT 0, reltype UINTEGER DEFAULT 0,
    reloftype UINTEGER DEFAULT 0, relowner UINTEGER DEFAULT 0, relam UINTEGER DEFAULT 0, relfilenode UINTEGER DEFAULT 0,
    reltablespace UINTEGER DEFAULT 0, relpages INT4 DEFAULT 0, reltuples REAL DEFAULT 0, relallvisible INT4 DEFAULT 0,
    reltoastrelid UINTEGER DEFAULT 0, relhasindex BOOL DEFAULT false, relisshared BOOL DEFAULT false,
    relpersistence letter DEFAULT '', relkind letter DEFAULT '', relnatts INT2 DEFAULT 0, relchecks INT2 DEFAULT 0,
    relhasrules BOOL DEFAULT false, relhastriggers BOOL DEFAULT false, relhassubclass BOOL DEFAULT false,
    relrowsecurity BOOL DEFAULT false, relforcerowsecurity BOOL DEFAULT false, relispopulated BOOL DEFAULT false,
    relreplident letter DEFAULT '', relispartition BOOL DEFAULT false, relrewrite UINTEGER DEFAULT 0,
    relfrozenxid INT8 DEFAULT 0, relminmxid INT8 DEFAULT 0, relacl TEXT[], reloptions TEXT[], relpartbound TEXT);
CREATE TABLE pg_collation(oid UINTEGER DEFAULT 0, collname TEXT, collnamespace UINTEGER DEFAULT 0,
    collowner UINTEGER DEFAULT 0, collprovider letter DEFAULT '', collisdeterministic BOOL DEFAULT false,
    collencoding INT4 DEFAULT 0, collcollate TEXT, collctype TEXT, colliculocale TEXT, collversion TEXT);
CREATE TABLE pg_database(oid UINTEGER DEFAULT 0, datname TEXT, datdba UINTEGER DEFAULT 0, encoding INT4 DEFAULT 0,
    datlocprovider letter DEFAULT '', datistemplate BOOL DEFAULT false, datallowconn BOOL DEFAULT false,
    datconnlimit INT4 DEFAULT 0, datfrozenxid INT8 DEFAULT 0, datminmxid INT8 DEFAULT 0,
    dattablespace UINTEGER DEFAULT 0, datcollate TEXT, datctype TEXT, daticulocale TEXT, datcollversion TEXT,
    datacl TEXT[]);
CREATE TABLE pg_description(objoid UINTEGER DEFAULT 0, classoid UINTEGER DEFAULT 0, objsubid INT4 DEFAULT 0,
    description TEXT);
CREATE TABLE pg_namespace(oid UINTEGER DEFAULT 0, nspname TEXT, nspowner UINTEGER DEFAULT 0, nspacl TEXT[]);
CREATE TABLE pg_proc(oid UINTEGER DEFAULT 0, proname TEXT, pronamespace UINTEGER DEFAULT 0, proowner UINTEGER DEFAULT 0,
    prolang UINTEGER DEFAULT 0, procost REAL DEFAULT 0, prorows REAL DEFAULT 0, provariadic UINTEGER DEFAULT 0,
    prosupport UINTEGER DEFAULT 0, prokind letter DEFAULT '', prosecdef BOOL DEFAULT false,
    proleakproof BOOL DEFAULT false, proisstrict BOOL DEFAULT false, proretset BOOL DEFAULT false,
    provolatile letter DEFAULT '', proparallel letter DEFAULT '', pronargs INT2 DEFAULT 0,
    pronargdefaults INT2 DEFAULT 0, prorettype UINTEGER DEFAULT 0, proargtypes UINTEGER[], proallargtypes UINTEGER[],
    proargmodes letter[], proargnames TEXT[], proargdefaults TEXT, protrftypes UINTEGER[], prosrc TEXT, probin TEXT,
    prosqlbody TEXT, proconfig TEXT[], proacl TEXT[]);
CREATE TABLE pg_roles(rolname TEXT, rolsuper BOOL DEFAULT false, rolinherit BOOL DEFAULT false,
    rolcreaterole BOOL DEFAULT false, rolcreatedb BOOL DEFAULT false, rolcanlogin BOOL DEFAULT false,
    rolreplication BOOL DEFAULT false, rolconnlimit INT4, rolpassword TEXT, rolvaliduntil TIMESTAMPTZ,
    rolbypassrls BOOL DEFAULT false, rolconfig TEXT[], oid UINTEGER);
CREATE TABLE pg_stat_user_tables(relid UINTEGER, schemaname TEXT, relname TEXT, seq_scan INT8, seq_tup_read INT8,
    idx_scan INT8, idx_tup_fetch INT8, n_tup_ins INT8, n_tup_upd INT8, n_tup_del INT8, n_tup_hot_upd INT8,
    n_live_tup INT8, n_dead_tup INT8, n_mod_since_analyze INT8, n_ins_since_vacuum INT8, last_vacuum TIMESTAMPTZ,
    last_autovacuum TIMESTAMPTZ, last_analyze TIMESTAMPTZ, last_autoanalyze TIMESTAMPTZ, vacuum_count INT8,
    autovacuum_count INT8, analyze_count INT8, autoanalyze_count INT8);
CREATE TABLE pg_tablespace(oid UINTEGER DEFAULT 0, spcname TEXT, spcowner UINTEGER DEFAULT 0, spcacl TEXT[],
    spcoptions TEXT[]);
CREATE TABLE pg_type(oid UINTEGER DEFAULT 0, typname TEXT, typnamespace UINTEGER DEFAULT 0, typowner UINTEGER DEFAULT 0,
    typlen INT2 DEFAULT 0, typbyval BOOL DEFAULT false, typtype letter DEFAULT '', typcategory letter DEFAULT '',
    typispreferred BOOL DEFAULT false, typisdefined BOOL DEFAULT false, typdelim letter DEFAULT '',
    typrelid UINTEGER DEFAULT 0, typsubscript UINTEGER DEFAULT 0, typelem UINTEGER DEFAULT 0,
    typarray UINTEGER DEFAULT 0, typinput UINTEGER DEFAULT 0, typoutput UINTEGER DEFAULT 0,
    typreceive UINTEGER DEFAULT 0, typsend UINTEGER DEFAULT 0, typmodin UINTEGER DEFAULT 0,
    typmodout UINTEGER DEFAULT 0, typanalyze UINTEGER DEFAULT 0, typalign letter DEFAULT '',
    typstorage letter DEFAULT '', typnotnull BOOL DEFAULT false, typbasetype UINTEGER DEFAULT 0,
    typtypmod INT4 DEFAULT 0, typndims INT4 DEFAULT 0, typcollation UINTEGER DEFAULT 0, typdefaultbin TEXT,
    typdefault TEXT, typacl TEXT[]);
CREATE TABLE standard_schema.character_sets(character_set_catalog TEXT, character_set_schema TEXT,
    character_set_name TEXT, character_repertoire TEXT, form_of_use TEXT, default_collate_catalog TEXT,
    default_collate_schema TEXT, default_collate_name TEXT);
CREATE TABLE standard_schema.columns(table_catalog TEXT, table_schema TEXT, table_name TEXT, column_name TEXT,
    ordinal_position INT4, column_default TEXT, is_nullable TEXT, data_type TEXT, character_maximum_length INT4,
    character_octet_length INT4, numeric_precision INT4, numeric_precision_radix INT4, numeric_scale INT4,
    datetime_precision INT4, interval_type TEXT, interval_precision INT4, character_set_catalog TEXT,
    character_set_schema TEXT, character_set_name TEXT, collation_catalog TEXT, collation_schema TEXT,
    collation_name TEXT, domain_catalog TEXT, domain_schema TEXT, domain_name TEXT, udt_catalog TEXT, udt_schema TEXT,
    udt_name TEXT, scope_catalog TEXT, scope_schema TEXT, scope_name TEXT, maximum_cardinality INT4,
    dtd_identifier TEXT, is_self_referencing TEXT, is_identity TEXT, identity_generation TEXT, identity_start TEXT,
    identity_increment TEXT, identity_maximum TEXT, identity_minimum TEXT, identity_cycle TEXT, is_generated TEXT,
    generation_expression TEXT, is_updatable TEXT);
CREATE TABLE standard_schema.schemata(catalog_name TEXT, schema_name TEXT, schema_owner TEXT,
    default_character_set_catalog TEXT, default_character_set_schema TEXT, default_character_set_name TEXT,
    sql_path TEXT);
CREATE TABLE standard_schema.table_privileges(grantor TEXT, grantee TEXT, table_catalog TEXT, table_schema TEXT,
    table_name TEXT, privilege_type TEXT, is_grantable TEXT, with_hierarchy TEXT);
CREATE TABLE standard_schema.tables(table_catalog TEXT, table_schema TEXT, table_name TEXT, table_type TEXT,
    self_referencing_column_name TEXT, reference_generation TEXT, user_defined_type_catalog TEXT,
    user_defined_type_schema TEXT, user_defined_type_name TEXT, is_insertable_into TEXT, is_typed TEXT,
    commit_action TEXT);
CREATE TABLE standard_schema.views(table_catalog TEXT, table_schema TEXT, table_name TEXT, view_definition TEXT,
    check_option TEXT, is_updatable TEXT, is_insertable_into TEXT, is_trigger_updatable TEXT, is_trigger_deletable TEXT,
    is_trigger_insertable_into TEXT);

-- These stay empty: there are no such things.
CREATE TABLE pg_attrdef(oid UINTEGER, adrelid UINTEGER, adnum INT2, adbin TEXT);
CREATE TABLE pg_auth_members(roleid UINTEGER, member UINTEGER, grantor UINTEGER, admin_option BOOL);
CREATE TABLE pg_available_extensions(name TEXT, default_version TEXT, installed_version TEXT, comment TEXT);
CREATE TABLE pg_cast(oid UINTEGER, castsource UINTEGER, casttarget UINTEGER, castfunc UINTEGER, castcontext letter,
    castmethod letter);
CREATE TABLE pg_constraint(oid UINTEGER, conname TEXT, connamespace UINTEGER, contype letter, condeferrable BOOL,
    condeferred BOOL, convalidated BOOL, conrelid UINTEGER, contypid UINTEGER, conindid UINTEGER, conparentid UINTEGER,
    confrelid UINTEGER, confupdtype letter, confdeltype letter, confmatchtype letter, conislocal BOOL, coninhcount INT4,
    connoinherit BOOL, conkey INT2[], confkey INT2[], conpfeqop UINTEGER[], conppeqop UINTEGER[], conffeqop UINTEGER[],
    confdelsetcols INT2[], conexclop UINTEGER[], conbin TEXT);
CREATE TABLE pg_db_role_setting(setdatabase UINTEGER, setrole UINTEGER, setconfig TEXT[]);
CREATE TABLE pg_default_acl(oid UINTEGER, defaclrole UINTEGER, defaclnamespace UINTEGER, defaclobjtype letter,
    defaclacl TEXT[]);
CREATE TABLE pg_depend(classid UINTEGER, objid UINTEGER, objsubid INT4, refclassid UINTEGER, refobjid UINTEGER,
    refobjsubid INT4, deptype letter);
CREATE TABLE pg_enum(oid UINTEGER, enumtypid UINTEGER, enumsortorder REAL, enumlabel TEXT);
CREATE TABLE pg_event_trigger(oid UINTEGER, evtname TEXT, evtevent TEXT, evtowner UINTEGER, evtfoid UINTEGER,
    evtenabled letter, evttags TEXT[]);
CREATE TABLE pg_extension(oid UINTEGER, extname TEXT, extowner UINTEGER, extnamespace UINTEGER, extrelocatable BOOL,
    extversion TEXT, extconfig UINTEGER[], extcondition TEXT[]);
CREATE TABLE pg_foreign_data_wrapper(oid UINTEGER, fdwname TEXT, fdwowner UINTEGER, fdwhandler UINTEGER,
    fdwvalidator UINTEGER, fdwacl TEXT[], fdwoptions TEXT[]);
CREATE TABLE pg_foreign_server(oid UINTEGER, srvname TEXT, srvowner UINTEGER, srvfdw UINTEGER, srvtype TEXT,
    srvversion TEXT, srvacl TEXT[], srvoptions TEXT[]);
CREATE TABLE pg_foreign_table(ftrelid UINTEGER, ftserver UINTEGER, ftoptions TEXT[]);
CREATE TABLE pg_index(indexrelid UINTEGER, indrelid UINTEGER, indnatts INT2, indnkeyatts INT2, indisunique BOOL,
    indnullsnotdistinct BOOL, indisprimary BOOL, indisexclusion BOOL, indimmediate BOOL, indisclustered BOOL,
    indisvalid BOOL, indcheckxmin BOOL, indisready BOOL, indislive BOOL, indisreplident BOOL, indkey INT2[],
    indcollation UINTEGER[], indclass UINTEGER[], indoption INT2[], indexprs TEXT, indpred TEXT);
CREATE TABLE pg_indexes(schemaname TEXT, tablename TEXT, indexname TEXT, tablespace TEXT, indexdef TEXT);
CREATE TABLE pg_inherits(inhrelid UINTEGER, inhparent UINTEGER, inhseqno INT4, inhdetachpending BOOL);
CREATE TABLE pg_language(oid UINTEGER, lanname TEXT, lanowner UINTEGER, lanispl BOOL, lanpltrusted BOOL,
    lanplcallfoid UINTEGER, laninline UINTEGER, lanvalidator UINTEGER, lanacl TEXT[]);
CREATE TABLE pg_matviews(schemaname TEXT, matviewname TEXT, matviewowner TEXT, tablespace TEXT, hasindexes BOOL,
    ispopulated BOOL, definition TEXT);
CREATE TABLE pg_opclass(oid UINTEGER, opcmethod UINTEGER, opcname TEXT, opcnamespace UINTEGER, opcowner UINTEGER,
    opcfamily UINTEGER, opcintype UINTEGER, opcdefault BOOL, opckeytype UINTEGER);
CREATE TABLE pg_operator(oid UINTEGER, oprname TEXT, oprnamespace UINTEGER, oprowner UINTEGER, oprkind letter,
    oprcanmerge BOOL, oprcanhash BOOL, oprleft UINTEGER, oprright UINTEGER, oprresult UINTEGER, oprcom UINTEGER,
    oprnegate UINTEGER, oprcode UINTEGER, oprrest UINTEGER, oprjoin UINTEGER);
CREATE TABLE pg_partitioned_table(partrelid UINTEGER, partstrat letter, partnatts INT2, partdefid UINTEGER,
    partattrs INT2[], partclass UINTEGER[], partcollation UINTEGER[], partexprs TEXT);
CREATE TABLE pg_policy(oid UINTEGER, polname TEXT, polrelid UINTEGER, polcmd letter, polpermissive BOOL,
    polroles UINTEGER[], polqual TEXT, polwithcheck TEXT);
CREATE TABLE pg_publication(oid UINTEGER, pubname TEXT, pubowner UINTEGER, puballtables BOOL, pubinsert BOOL,
    pubupdate BOOL, pubdelete BOOL, pubtruncate BOOL, pubviaroot BOOL);
CREATE TABLE pg_publication_namespace(oid UINTEGER, pnpubid UINTEGER, pnnspid UINTEGER);
CREATE TABLE pg_publication_rel(oid UINTEGER, prpubid UINTEGER, prrelid UINTEGER, prqual TEXT, prattrs INT2[]);
CREATE TABLE pg_range(rngtypid UINTEGER, rngsubtype UINTEGER, rngmultitypid UINTEGER, rngcollation UINTEGER,
    rngsubopc UINTEGER, rngcanonical UINTEGER, rngsubdiff UINTEGER);
CREATE TABLE pg_rewrite(oid UINTEGER, rulename TEXT, ev_class UINTEGER, ev_type letter, ev_enabled letter,
    is_instead BOOL, ev_qual TEXT, ev_action TEXT);
CREATE TABLE pg_sequence(seqrelid UINTEGER, seqtypid UINTEGER, seqstart INT8, seqincrement INT8, seqmax INT8,
    seqmin INT8, seqcache INT8, seqcycle BOOL);
CREATE TABLE pg_shdescription(objoid UINTEGER, classoid UINTEGER, description TEXT);
CREATE TABLE pg_statistic_ext(oid UINTEGER, stxrelid UINTEGER, stxname TEXT, stxnamespace UINTEGER, stxowner UINTEGER,
    stxstattarget INT4, stxkeys INT2[], stxkind letter[], stxexprs TEXT);
CREATE TABLE pg_stats(schemaname TEXT, tablename TEXT, attname TEXT, inherited BOOL, null_frac REAL, avg_width INT4,
    n_distinct REAL, most_common_vals TEXT, most_common_freqs REAL[], histogram_bounds TEXT, correlation REAL,
    most_common_elems TEXT, most_common_elem_freqs REAL[], elem_count_histogram REAL[]);
CREATE TABLE pg_trigger(oid UINTEGER, tgrelid UINTEGER, tgparentid UINTEGER, tgname TEXT, tgfoid UINTEGER, tgtype INT2,
    tgenabled letter, tgisinternal BOOL, tgconstrrelid UINTEGER, tgconstrindid UINTEGER, tgconstraint UINTEGER,
    tgdeferrable BOOL, tginitdeferred BOOL, tgnargs INT2, tgattr INT2[], tgargs TEXT, tgqual TEXT, tgoldtable TEXT,
    tgnewtable TEXT);
CREATE TABLE standard_schema.check_constraints(constraint_catalog TEXT, constraint_schema TEXT, constraint_name TEXT,
    check_clause TEXT);
CREATE TABLE standard_schema.constraint_column_usage(table_catalog TEXT, table_schema TEXT, table_name TEXT,
    column_name TEXT, constraint_catalog TEXT, constraint_schema TEXT, constraint_name TEXT);
CREATE TABLE standard_schema.key_column_usage(constraint_catalog TEXT, constraint_schema TEXT, constraint_name TEXT,
    table_catalog TEXT, table_schema TEXT, table_name TEXT, column_name TEXT, ordinal_position INT4,
    position_in_unique_constraint INT4);
CREATE TABLE standard_schema.referential_constraints(constraint_catalog TEXT, constraint_schema TEXT,
    constraint_name TEXT, unique_constraint_catalog TEXT, unique_constraint_schema TEXT, unique_constraint_name TEXT,
    match_option TEXT, update_rule TEXT, delete_rule TEXT);
CREATE TABLE standard_schema.sequences(sequence_catalog TEXT, sequence_schema TEXT, sequence_name TEXT, data_type TEXT,
    numeric_precision INT4, numeric_precision_radix INT4, numeric_scale INT4, start_value TEXT, minimum_value TEXT,
    maximum_value TEXT, increment TEXT, cycle_option TEXT);
CREATE TABLE standard_schema.table_constraints(constraint_catalog TEXT, constraint_schema TEXT, constraint_name TEXT,
    table_catalog TEXT, table_schema TEXT, table_name TEXT, constraint_type TEXT, is_deferrable TEXT,
    initially_deferred TEXT, enforced TEXT, nulls_distinct TEXT);
CREATE TABLE standard_schema.triggers(trigger_catalog TEXT, trigger_schema TEXT, trigger_name TEXT,
    event_manipulation TEXT, event_object_catalog TEXT, event_object_schema TEXT, event_object_table TEXT,
    action_order INT4, action_condition TEXT, action_statement TEXT, action_orientation TEXT, action_timing TEXT,
    action_reference_old_table TEXT, action_reference_new_table TEXT, action_reference_old_row TEXT,
    action_reference_new_row TEXT, created TIMESTAMPTZ);
CREATE TABLE standard_schema.routines(specific_catalog TEXT, specific_schema TEXT, specific_name TEXT,
    routine_catalog TEXT, routine_schema TEXT, routine_name TEXT, routine_type TEXT, module_catalog TEXT,
    module_schema TEXT, module_name TEXT, udt_catalog TEXT, udt_schema TEXT, udt_name TEXT, data_type TEXT);
CREATE TABLE standard_schema.parameters(specific_catalog TEXT, specific_schema TEXT, specific_name TEXT,
    ordinal_position INT4, parameter_mode TEXT, is_result TEXT, as_locator TEXT, parameter_name TEXT, data_type TEXT);
