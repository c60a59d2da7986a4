import com.fasterxml.jackson.databind.ObjectMapper;
import com.sun.management.OperatingSystemMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.connect.json.JsonConverter;
import org.apache.kafka.connect.source.SourceRecord;

/**
 * Usage: Peer FOLDER REPEATS LAP_MS. Reads FOLDER/workload.json. With schemas off and then on, it
 * writes its records to FOLDER/false.jsonl or true.jsonl, and prints a line of changes per
 * CPU-second.
 */
public final class Peer {
    private static final int MOST_WARM_UP_LAPS = 20;
    private static final OperatingSystemMXBean SYSTEM =
            ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);

    private final List<Change> changes;
    private final Connector connector;
    private final JsonConverter keys = new JsonConverter();
    private final JsonConverter values = new JsonConverter();
    // Kept, so that the compiler cannot drop the conversion.
    private byte[] key;
    private byte[] value;

    private Peer(Workload workload, boolean schemas) {
        changes = workload.changes;
        connector = new Connector(workload.table);
        keys.configure(Map.of("schemas.enable", schemas), true);
        values.configure(Map.of("schemas.enable", schemas), false);
    }

    private void convert(SourceRecord record) {
        key = keys.fromConnectData(record.topic(), record.keySchema(), record.key());
        value = values.fromConnectData(record.topic(), record.valueSchema(), record.value());
    }

    private static String text(byte[] json) {
        return json == null ? "null" : new String(json, StandardCharsets.UTF_8);
    }

    private void writeRecords(Path path) throws IOException, InterruptedException {
        List<String> lines = new ArrayList<>();
        connector.run(changes, record -> {
            convert(record);
            lines.add("{\"topic\":\"" + record.topic() + "\",\"key\":" + text(key)
                    + ",\"value\":" + text(value) + "}");
        });
        Files.write(path, lines);
    }

    /** Goes through all changes until the time is up. The whole process counts, with its GC. */
    private double lap(long milliseconds) throws InterruptedException {
        long since = SYSTEM.getProcessCpuTime();
        long count = 0;
        long used;
        do {
            connector.run(changes, this::convert);
            count += changes.size();
            used = SYSTEM.getProcessCpuTime() - since;
        } while (used < milliseconds * 1_000_000);
        return count * 1e9 / used;
    }

    /** Until the just-in-time compiler takes under 3% of a lap. */
    private void warmUp(long milliseconds) throws InterruptedException {
        var compiler = ManagementFactory.getCompilationMXBean();
        for (int i = 0; i < MOST_WARM_UP_LAPS; i++) {
            long before = compiler.getTotalCompilationTime();
            lap(milliseconds);
            if (i > 1 && compiler.getTotalCompilationTime() - before < 0.03 * milliseconds) {
                return;
            }
        }
        System.err.println("peer: still compiling after the warm-up, so its rate may be too low");
    }

    public static void main(String[] arguments) throws IOException, InterruptedException {
        Path folder = Path.of(arguments[0]);
        long milliseconds = Long.parseLong(arguments[2]);
        var workload =
                new Workload(new ObjectMapper().readTree(folder.resolve("workload.json").toFile()));
        for (boolean schemas : List.of(false, true)) {
            Peer peer = new Peer(workload, schemas);
            peer.writeRecords(folder.resolve(schemas + ".jsonl"));
            peer.warmUp(milliseconds);
            List<Double> rates = new ArrayList<>();
            while (rates.size() < Integer.parseInt(arguments[1])) {
                rates.add(peer.lap(milliseconds));
            }
            System.out.println(rates);
        }
    }
}
