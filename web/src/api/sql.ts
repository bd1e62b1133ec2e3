// Names and values as SQL. Whatever they hold stays a name or a value.
import type {Table} from "./project";

export const sqlName = (name: string): string => `"${name.replaceAll('"', '""')}"`;
export const sqlText = (text: string): string => `'${text.replaceAll("'", "''")}'`;

export const KEYWORDS =
    "select from where group by order having limit offset as and or not in is between like ilike case when then else " +
    "end join left right inner full cross on using union all except intersect distinct with over partition filter qualify window " +
    "rollup cube grouping sets asc desc nulls exists cast interval pivot unpivot describe summarize exclude true false null";
const RESERVED = new Set(
    `${KEYWORDS} to table column default user unique primary references check array both only analyze any some for into lateral leading trailing constraint create do fetch foreign show natural collate at by semi anti`.split(
        " ",
    ),
);

// In quotes only where it needs them.
export const spelled = (name: string): string =>
    /^[a-z_]\w*$/i.test(name) && !RESERVED.has(name.toLowerCase()) ? name : sqlName(name);

export const tableKey = (table: Table): string => (table.schema ? `${table.schema}.${table.name}` : table.name);
export const tableSql = (table: Table): string =>
    (table.schema ? `${sqlName(table.schema)}.` : "") + sqlName(table.name);

export const isNumber = (type: string): boolean =>
    /^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(\d+,\d+\))$/.test(type);
export const isTime = (type: string): boolean => /^(DATE|TIMESTAMP[A-Z_ ]*)$/.test(type);
