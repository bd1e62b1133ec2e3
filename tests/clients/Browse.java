import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.Date;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Timestamp;

/** Prints what a JDBC tool would learn of a database. The arguments are its URL, a user and a password. */
public final class Browse {
    private Browse() {}

    private static void print(String title, ResultSet rows, String... columns) throws SQLException {
        System.out.println(title);
        while (rows.next()) {
            for (String column : columns) {
                System.out.print(" " + rows.getObject(column));
            }
            System.out.println();
        }
    }

    private static void browse(DatabaseMetaData meta) throws SQLException {
        System.out.println(meta.getDatabaseProductName() + meta.getMaxColumnNameLength() + meta.getUserName()
            + meta.getDefaultTransactionIsolation() + meta.getSQLKeywords().contains("ilike"));
        print("schemas", meta.getSchemas(null, "h_"), "TABLE_SCHEM");
        print("tables", meta.getTables(null, null, "%", new String[] {"TABLE"}), "TABLE_SCHEM", "TABLE_NAME", "REMARKS");
        print("columns", meta.getColumns(null, "public", "s%s", "%"), "TABLE_NAME", "COLUMN_NAME", "DATA_TYPE", "TYPE_NAME",
            "COLUMN_SIZE", "DECIMAL_DIGITS", "NULLABLE", "REMARKS", "ORDINAL_POSITION");
        print("escaped", meta.getColumns(null, null, "stores", "is\\_open"), "COLUMN_NAME");
        print("keys", meta.getPrimaryKeys(null, "public", "sales"), "COLUMN_NAME");
        print("references", meta.getImportedKeys(null, "public", "sales"), "FK_NAME");
        print("indexes", meta.getIndexInfo(null, "public", "sales", false, true), "INDEX_NAME");
        print("identifiers", meta.getBestRowIdentifier(null, "public", "sales", 0, true), "COLUMN_NAME");
        print("functions", meta.getFunctions(null, "public", "%"), "FUNCTION_NAME");
        print("procedures", meta.getProcedures(null, "public", "%"), "PROCEDURE_NAME");
        print("own types", meta.getUDTs(null, "hr", "x%", null), "TYPE_NAME");
        System.out.println(meta.getTypeInfo().next() && meta.getCatalogs().next()
            && meta.getTablePrivileges(null, "public", "sales").next());
    }

    private static void ask(Connection db) throws SQLException {
        PreparedStatement hit = db.prepareStatement("/*+ require_index */ SELECT ts::DATE AS day, count(*) AS n,"
            + " sum(price) AS total FROM public.sales WHERE ts >= ? AND ts < ? AND channel = ? GROUP BY 1"
            + " HAVING sum(price) > ? ORDER BY 1 LIMIT ?");
        for (int day = 1; day < 9; day++) { // from the fifth on it is prepared by name, and binary
            hit.setTimestamp(1, Timestamp.valueOf("2024-02-0" + day + " 00:00:00"));
            hit.setDate(2, Date.valueOf("2024-03-01"));
            hit.setString(3, "web");
            hit.setBigDecimal(4, new BigDecimal("100.005"));
            hit.setInt(5, 2);
            print("hit", hit.executeQuery(), "day", "n", "total");
        }
        System.out.println(hit.getMetaData().getColumnTypeName(3) + hit.getParameterMetaData().getParameterCount());
        PreparedStatement among = db.prepareStatement("SELECT array_agg(store ORDER BY store) AS a FROM stores WHERE store = ANY(?)");
        among.setArray(1, db.createArrayOf("int8", new Long[] {1L, 3L}));
        ResultSet stores = among.executeQuery();
        System.out.println(stores.next() + " " + ((Object[]) stores.getArray(1).getArray())[1]);
        db.setReadOnly(true);
        db.setAutoCommit(false);
        Statement inPieces = db.createStatement();
        inPieces.setFetchSize(3);
        print("pieces", inPieces.executeQuery("SELECT * FROM sales WHERE id < 10 ORDER BY id"), "id", "ts", "price");
        db.setSchema("hr");
        print(db.getSchema(), inPieces.executeQuery("SELECT name FROM staff"), "name");
        try {
            inPieces.execute("DELETE FROM staff");
        } catch (SQLException refusal) {
            System.out.println(refusal.getSQLState());
        }
        db.rollback();
        System.out.println(db.isValid(5) + db.getSchema() + db.getTransactionIsolation());
    }

    public static void main(String[] arguments) throws SQLException {
        try (Connection db = DriverManager.getConnection(arguments[0], arguments[1], arguments[2])) {
            browse(db.getMetaData());
            ask(db);
        }
    }
}
