import io.debezium.config.CommonConnectorConfig;
import io.debezium.connector.AbstractSourceInfoStructMaker;
import io.debezium.connector.common.BaseSourceInfo;
import io.debezium.pipeline.CommonOffsetContext;
import io.debezium.pipeline.source.spi.EventMetadataProvider;
import io.debezium.pipeline.spi.OffsetContext;
import io.debezium.pipeline.txmetadata.TransactionContext;
import io.debezium.relational.TableId;
import io.debezium.spi.schema.DataCollectionId;
import java.time.Instant;
import java.util.Map;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;

/** The change in hand, as a connector presents it to Debezium: an offset and a source block. */
final class Source extends BaseSourceInfo {
    private final TableId table;
    Change change;

    Source(CommonConnectorConfig config, TableId table) {
        super(config);
        this.table = table;
    }

    @Override
    protected Instant timestamp() {
        return change.time();
    }

    @Override
    protected String database() {
        return table.catalog();
    }

    /** Adds the Oracle connector's fields to those that every connector has. */
    static final class Block extends AbstractSourceInfoStructMaker<Source> {
        private final Schema schema;

        Block(CommonConnectorConfig config) {
            init("oracle", "3.7.1.Final", config);
            SchemaBuilder builder = commonSchemaBuilder()
                    .name("io.debezium.connector.oracle.Source")
                    .field("schema", Schema.STRING_SCHEMA)
                    .field("table", Schema.STRING_SCHEMA);
            add(builder, Schema.OPTIONAL_STRING_SCHEMA,
                    "txId", "scn", "commit_scn", "lcr_position", "rs_id");
            add(builder, Schema.OPTIONAL_INT64_SCHEMA, "ssn");
            add(builder, Schema.OPTIONAL_INT32_SCHEMA, "redo_thread");
            add(builder, Schema.OPTIONAL_STRING_SCHEMA, "user_name", "redo_sql", "row_id");
            add(builder, Schema.OPTIONAL_INT64_SCHEMA, "commit_ts_ms");
            add(builder, Schema.OPTIONAL_STRING_SCHEMA, "start_scn");
            add(builder, Schema.OPTIONAL_INT64_SCHEMA, "start_ts_ms", "txSeq");
            schema = builder.build();
        }

        private static void add(SchemaBuilder builder, Schema type, String... names) {
            for (String name : names) {
                builder.field(name, type);
            }
        }

        @Override
        public Schema schema() {
            return schema;
        }

        @Override
        public Struct struct(Source source) {
            Change change = source.change;
            Change.Commit commit = change.commit();
            return commonStruct(source)
                    .put("schema", source.table.schema())
                    .put("table", source.table.table())
                    .put("txId", commit.xid())
                    .put("scn", Long.toString(change.scn()))
                    .put("commit_scn", Long.toString(commit.scn()))
                    .put("rs_id", change.rsId())
                    .put("ssn", 0L)
                    .put("redo_thread", commit.thread())
                    .put("user_name", commit.user())
                    .put("row_id", change.rowId())
                    .put("commit_ts_ms", commit.time().toEpochMilli())
                    .put("start_scn", Long.toString(commit.startScn()))
                    .put("start_ts_ms", commit.startTime().toEpochMilli())
                    .put("txSeq", change.sequence());
        }
    }

    static final class Offset extends CommonOffsetContext<Source> implements EventMetadataProvider {
        private final TransactionContext transaction = new TransactionContext();

        Offset(Source source) {
            super(source);
        }

        @Override
        public Map<String, ?> getOffset() {
            return Map.of("scn", sourceInfo.change.scn());
        }

        @Override
        public Schema getSourceInfoSchema() {
            return sourceInfo.schema();
        }

        @Override
        public void event(DataCollectionId table, Instant time) {
            throw new UnsupportedOperationException("set Source.change instead");
        }

        @Override
        public TransactionContext getTransactionContext() {
            return transaction;
        }

        @Override
        public Instant getEventTimestamp(
                DataCollectionId table, OffsetContext offset, Object key, Struct value) {
            return sourceInfo.timestamp();
        }

        @Override
        public Map<String, String> getEventSourcePosition(
                DataCollectionId table, OffsetContext offset, Object key, Struct value) {
            return Map.of("scn", Long.toString(sourceInfo.change.scn()));
        }

        @Override
        public String getTransactionId(
                DataCollectionId table, OffsetContext offset, Object key, Struct value) {
            return sourceInfo.change.commit().xid();
        }
    }
}
