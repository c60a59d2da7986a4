import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.math.BigDecimal;
import java.util.Date;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.producer.internals.BuiltInPartitioner;
import org.apache.kafka.connect.data.Field;
import org.apache.kafka.connect.data.SchemaAndValue;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.json.JsonConverter;

/**
 * Reads keys or values with schemas, one a line, through Kafka Connect's JsonConverter. For each it
 * prints what was read, what the converter writes for that, and Java's choice of partition.
 */
public class ConnectCheck {
    public static void main(String[] arguments) throws Exception {
        int partitions = Integer.parseInt(arguments[0]);
        var in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        var out = new PrintStream(System.out, true, UTF_8);
        var mapper = new ObjectMapper();
        try (var converter = new JsonConverter()) {
            converter.configure(Map.of("schemas.enable", "true"), false);
            for (String line; (line = in.readLine()) != null; ) {
                SchemaAndValue read = converter.toConnectData("topic", line.getBytes(UTF_8));
                byte[] written = converter.fromConnectData("topic", read.schema(), read.value());
                out.println(mapper.writeValueAsString(Map.of(
                        "read", plain(read.value()),
                        "written", new String(written, UTF_8),
                        "partition", BuiltInPartitioner.partitionForKey(written, partitions))));
            }
        }
    }

    private static Object plain(Object value) {
        if (value instanceof Struct struct) {
            struct.validate();
            if ("io.debezium.data.VariableScaleDecimal".equals(struct.schema().name())) {
                var unscaled = new java.math.BigInteger(struct.getBytes("value"));
                return plain(new BigDecimal(unscaled, struct.getInt32("scale")));
            }
            var members = new LinkedHashMap<String, Object>();
            for (Field field : struct.schema().fields()) {
                members.put(field.name(), plain(struct.get(field)));
            }
            return members;
        }
        if (value instanceof List<?> list) {
            return list.stream().map(ConnectCheck::plain).toList();
        }
        if (value instanceof BigDecimal number) {
            return number.toPlainString();
        }
        if (value instanceof Date date) {
            return date.getTime();
        }
        return value instanceof byte[] bytes ? HexFormat.of().formatHex(bytes) : value;
    }
}
