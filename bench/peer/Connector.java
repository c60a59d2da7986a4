import io.debezium.config.CommonConnectorConfig;
import io.debezium.config.Configuration;
import io.debezium.config.EnumeratedValue;
import io.debezium.connector.SourceInfoStructMaker;
import io.debezium.connector.base.ChangeEventQueue;
import io.debezium.connector.base.DefaultQueueProvider;
import io.debezium.connector.common.CdcSourceTaskContext;
import io.debezium.connector.common.DebeziumHeaderProducer;
import io.debezium.data.Envelope.Operation;
import io.debezium.heartbeat.Heartbeat.ScheduledHeartbeat;
import io.debezium.pipeline.DataChangeEvent;
import io.debezium.pipeline.EventDispatcher;
import io.debezium.pipeline.spi.Partition;
import io.debezium.relational.ColumnFilterMode;
import io.debezium.relational.CustomConverterRegistry;
import io.debezium.relational.RelationalChangeRecordEmitter;
import io.debezium.relational.RelationalDatabaseConnectorConfig;
import io.debezium.relational.RelationalDatabaseSchema;
import io.debezium.relational.Table;
import io.debezium.relational.TableId;
import io.debezium.relational.TableSchemaBuilder;
import io.debezium.schema.SchemaTopicNamingStrategy;
import io.debezium.spi.topic.TopicNamingStrategy;
import io.debezium.util.Clock;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.kafka.connect.source.SourceRecord;

/** The least connector that takes parsed rows through Debezium's emitter, dispatcher and queue. */
final class Connector {
    private static final Map<String, String> SERVER = Map.of("server", "redotap");
    private static final Partition PARTITION = () -> SERVER;

    private final Config config = new Config();
    private final TableId table;
    private final Source source;
    private final Source.Offset offset;
    private final ChangeEventQueue<DataChangeEvent> queue;
    private final EventDispatcher<Partition, TableId> dispatcher;

    Connector(Table definition) {
        table = definition.id();
        source = new Source(config, table);
        offset = new Source.Offset(source);
        var task = new CdcSourceTaskContext<>(Config.SETTINGS, config, Map.of());
        var store = new DefaultQueueProvider<DataChangeEvent>();
        store.configure(Config.SETTINGS.asMap());
        queue = new ChangeEventQueue.Builder<DataChangeEvent>()
                .pollInterval(Duration.ofMillis(1))
                .maxBatchSize(config.getMaxBatchSize())
                .maxQueueSize(config.getMaxQueueSize())
                .queueProvider(store)
                .loggingContextSupplier(() -> task.configureLoggingContext("peer"))
                .build();
        var builder = new TableSchemaBuilder(
                new Converters(), null, config.schemaNameAdjuster(),
                new CustomConverterRegistry(List.of()), source.schema(), config.getFieldNamer(),
                false, CommonConnectorConfig.EventConvertingFailureHandlingMode.FAIL);
        @SuppressWarnings({"unchecked", "rawtypes"})
        TopicNamingStrategy<TableId> topics =
                (TopicNamingStrategy) SchemaTopicNamingStrategy.create(config);
        var schema = new RelationalDatabaseSchema(
                config, topics, id -> true, config.getColumnFilter(), builder, false,
                config.getKeyMapper(), task) {};
        schema.refresh(definition);
        dispatcher = new EventDispatcher<>(
                config, topics, schema, queue, id -> true, DataChangeEvent::new, offset,
                ScheduledHeartbeat.NOOP_HEARTBEAT, config.schemaNameAdjuster(),
                new DebeziumHeaderProducer(task));
    }

    /** Fills and drains the queue on one thread, which spares the peer the cost of handing over. */
    void run(List<Change> changes, Consumer<SourceRecord> worker) throws InterruptedException {
        for (Change change : changes) {
            source.change = change;
            dispatcher.dispatchDataChangeEvent(PARTITION, table, new Emitter(change));
            drainTo(config.getMaxBatchSize(), worker);
        }
        drainTo(0, worker);
    }

    private void drainTo(int size, Consumer<SourceRecord> worker) throws InterruptedException {
        while (queue.totalCapacity() - queue.remainingCapacity() > size) {
            queue.poll().forEach(event -> worker.accept(event.getRecord()));
        }
    }

    private final class Emitter extends RelationalChangeRecordEmitter<Partition> {
        private final Change change;

        Emitter(Change change) {
            super(PARTITION, offset, Clock.system(), config);
            this.change = change;
        }

        @Override
        public Operation getOperation() {
            return switch (change.operation()) {
                case Change.INSERT -> Operation.CREATE;
                case Change.UPDATE -> Operation.UPDATE;
                default -> Operation.DELETE;
            };
        }

        @Override
        protected Object[] getOldColumnValues() {
            return change.before();
        }

        @Override
        protected Object[] getNewColumnValues() {
            return change.after();
        }
    }

    private static final class Config extends RelationalDatabaseConnectorConfig {
        // Debezium's defaults, less the context headers, which our JSON lines do not have either.
        static final Configuration SETTINGS = Configuration.from(
                Map.of("topic.prefix", "redotap", "extended.headers.enabled", "false"));

        Config() {
            super(SETTINGS, id -> true, TableId::toString, 0, ColumnFilterMode.SCHEMA, false);
        }

        @Override
        public String getContextName() {
            return "Oracle";
        }

        @Override
        public String getConnectorName() {
            return "oracle";
        }

        @Override
        public EnumeratedValue getSnapshotMode() {
            return () -> "no_data";
        }

        @Override
        public Optional<EnumeratedValue> getSnapshotLockingMode() {
            return Optional.empty();
        }

        @Override
        protected SourceInfoStructMaker<?> getSourceInfoStructMaker(Version version) {
            return new Source.Block(this);
        }
    }
}
