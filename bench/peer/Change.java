import java.time.Instant;

/** A committed change as it leaves the Oracle connector's parser: each value is a string. */
record Change(
        int operation,
        Object[] before,
        Object[] after,
        long scn,
        Instant time,
        String rsId,
        String rowId,
        long sequence,
        Commit commit) {

    static final int INSERT = 1;
    static final int DELETE = 2;
    static final int UPDATE = 3;

    record Commit(
            String xid, long scn, Instant time, int thread, String user, long startScn,
            Instant startTime) {}
}
