import com.fasterxml.jackson.databind.JsonNode;
import io.debezium.relational.Column;
import io.debezium.relational.ColumnEditor;
import io.debezium.relational.Table;
import io.debezium.relational.TableEditor;
import io.debezium.relational.TableId;
import java.sql.Types;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the table and the mined rows, and parses their SQL. None of this is timed. */
final class Workload {
    private static final String VALUE = "NULL|\\w+\\('[^)]*\\)|'[^']*'";
    private static final Pattern INSERTED = Pattern.compile(VALUE);
    private static final Pattern PAIR = Pattern.compile("\"([^\"]+)\" (?:=|IS) (" + VALUE + ")");

    final Table table;
    final List<Change> changes = new ArrayList<>();

    Workload(JsonNode input) {
        TableEditor editor = Table.editor().tableId(TableId.parse(input.get("table").asText()));
        input.get("columns").forEach(column -> editor.addColumn(column(column)));
        table = editor.setPrimaryKeyNames(editor.columns().get(0).name()).create();
        input.get("transactions").forEach(this::addTransaction);
    }

    /** From a row of DBA_TAB_COLUMNS: name, type, precision, scale and whether it is nullable. */
    private static Column column(JsonNode row) {
        String type = row.get(1).asText();
        int precision = row.get(2).asInt();
        int scale = row.get(3).asInt();
        ColumnEditor column = Column.editor().name(row.get(0).asText()).type(type);
        column.optional(row.get(4).asText().equals("Y"));
        if (type.equals("DATE") || type.startsWith("TIMESTAMP")) {
            column.jdbcType(Types.TIMESTAMP).length(scale);
        } else if (!type.equals("NUMBER")) {
            column.jdbcType(Types.VARCHAR);
        } else if (precision == 0) {
            column.jdbcType(Types.NUMERIC);
        } else if (scale > 0 || precision > 18) {
            column.jdbcType(Types.NUMERIC).length(precision).scale(scale);
        } else {
            column.jdbcType(precision > 9 ? Types.BIGINT : Types.INTEGER);
        }
        return column.create();
    }

    private static Instant time(JsonNode row) {
        return Instant.parse(row.get("timestamp").asText().replace(' ', 'T') + "Z");
    }

    private void addTransaction(JsonNode rows) {
        JsonNode first = rows.get(0);
        JsonNode last = rows.get(rows.size() - 1);
        var commit = new Change.Commit(
                last.get("xid").asText().toLowerCase(), last.get("scn").asLong(), time(last),
                last.get("thread#").asInt(), first.get("username").asText(),
                first.get("scn").asLong(), time(first));
        for (int i = 0; i < rows.size() - 1; i++) {
            changes.add(change(rows.get(i), i + 1, commit));
        }
    }

    private Change change(JsonNode row, long sequence, Change.Commit commit) {
        int operation = row.get("operation_code").asInt();
        String[] halves = row.get("sql_redo").asText().split(" values | where ", 2);
        Object[] before = new Object[table.columns().size()];
        Object[] after = before.clone();
        if (operation == Change.INSERT) {
            Matcher value = INSERTED.matcher(halves[1]);
            for (int i = 0; value.find(); i++) {
                after[i] = unquoted(value.group());
            }
        } else {
            assign(before, halves[1]);
            if (operation == Change.UPDATE) {
                after = before.clone();
                assign(after, halves[0]);
            }
        }
        return new Change(operation, before, after, row.get("scn").asLong(), time(row),
                row.get("rs_id").asText().trim(), row.get("row_id").asText(), sequence, commit);
    }

    private void assign(Object[] values, String clause) {
        for (Matcher pair = PAIR.matcher(clause); pair.find(); ) {
            String name = pair.group(1);
            int position = name.startsWith("COL ")
                    ? Integer.parseInt(name.substring(4))
                    : table.columnWithName(name).position();
            values[position - 1] = unquoted(pair.group(2));
        }
    }

    private static String unquoted(String value) {
        if (value.equals("NULL")) {
            return null;
        }
        return value.startsWith("'") ? value.substring(1, value.length() - 1) : value;
    }
}
