import io.debezium.data.SpecialValueDecimal;
import io.debezium.data.VariableScaleDecimal;
import io.debezium.jdbc.JdbcValueConverters;
import io.debezium.relational.Column;
import io.debezium.relational.ValueConverter;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.sql.Types;
import java.time.LocalDateTime;
import java.util.HexFormat;
import org.apache.kafka.connect.data.Field;
import org.apache.kafka.connect.data.SchemaBuilder;

/**
 * Debezium's own converters, behind the least code that reads the workloads' Oracle literals. It
 * checks nothing and uses no pattern or formatter, so that it cannot slow the peer unfairly.
 */
final class Converters extends JdbcValueConverters {
    private static final String RAW = "HEXTORAW('";

    private static boolean hasFreeScale(Column column) {
        return column.jdbcType() == Types.NUMERIC && column.scale().isEmpty();
    }

    @Override
    public SchemaBuilder schemaBuilder(Column column) {
        return hasFreeScale(column) ? VariableScaleDecimal.builder() : super.schemaBuilder(column);
    }

    @Override
    public ValueConverter converter(Column column, Field field) {
        ValueConverter rest = hasFreeScale(column)
                ? value -> VariableScaleDecimal.fromLogical(
                        field.schema(), new SpecialValueDecimal((BigDecimal) value))
                : super.converter(column, field);
        return text -> text == null ? null : rest.convert(read(column, (String) text));
    }

    private static Object read(Column column, String text) {
        byte[] raw = text.startsWith(RAW)
                ? HexFormat.of().parseHex(text, RAW.length(), text.length() - 2)
                : null;
        return switch (column.jdbcType()) {
            case Types.VARCHAR -> raw == null ? text : new String(raw, StandardCharsets.UTF_8);
            case Types.TIMESTAMP -> raw == null ? time(text) : time(raw);
            case Types.NUMERIC -> {
                BigDecimal number = raw == null ? new BigDecimal(text) : number(raw);
                yield number.setScale(column.scale().orElse(Math.max(number.scale(), 0)));
            }
            default -> raw == null ? text : number(raw);
        };
    }

    /** A call whose first argument is 'YYYY-MM-DD HH24:MI:SS', with or without '.FF9'. */
    private static LocalDateTime time(String call) {
        int at = call.indexOf('\'') + 1;
        int nanos = call.charAt(at + 19) == '.' ? digits(call, at + 20, 9) : 0;
        return LocalDateTime.of(digits(call, at, 4), digits(call, at + 5, 2),
                digits(call, at + 8, 2), digits(call, at + 11, 2), digits(call, at + 14, 2),
                digits(call, at + 17, 2), nanos);
    }

    private static int digits(String text, int at, int count) {
        return Integer.parseInt(text, at, at + count, 10);
    }

    private static LocalDateTime time(byte[] raw) {
        int nanos = 0;
        for (int i = 7; i < raw.length; i++) {
            nanos = nanos << 8 | raw[i] & 255;
        }
        int year = ((raw[0] & 255) - 100) * 100 + (raw[1] & 255) - 100;
        return LocalDateTime.of(year, raw[2], raw[3], raw[4] - 1, raw[5] - 1, raw[6] - 1, nanos);
    }

    /** A NUMBER that is not negative and has at most 18 digits. */
    private static BigDecimal number(byte[] raw) {
        long digits = 0;
        for (int i = 1; i < raw.length; i++) {
            digits = digits * 100 + raw[i] - 1;
        }
        int scale = 2 * (raw.length - 2 - ((raw[0] & 255) - 193));
        return BigDecimal.valueOf(digits, scale).stripTrailingZeros();
    }
}
