package dev.tungsten.spark.differential;

/** SQL jobs around one or two exchanges, over rows of many shapes. */
final class ExchangeJobs {
    private ExchangeJobs() {}

    static Job draw(Dice dice) {
        String rows = rows(dice);
        String key = dice.pick("id", "key", "text", "maybe, key");
        int partitions = dice.pick(1, 3, 16, 211);
        return switch (dice.between(0, 5)) {
            // The partition of each row is part of the result.
            case 0 ->
                Job.query("SELECT *, spark_partition_id() FROM (SELECT /*+ REPARTITION(%d, %s) */ * FROM %s)"
                        .formatted(partitions, key, rows));
            case 1 -> Job.query("SELECT /*+ REPARTITION(%d) */ * FROM %s".formatted(partitions, rows));
            case 2 ->
                Job.query("SELECT /*+ %s(a) */ a.*, b.text AS other FROM %s a %s JOIN %s b ON a.key = b.id"
                        .formatted(
                                dice.pick("MERGE", "SHUFFLE_HASH"),
                                rows,
                                dice.pick("INNER", "LEFT", "FULL"),
                                rows(dice)));
            case 3 ->
                Job.query("SELECT %s, count(*), sum(id), max(text) FROM %s GROUP BY %s".formatted(key, rows, key));
            case 4 ->
                Job.query("SELECT *, row_number() OVER (PARTITION BY %s ORDER BY id) FROM %s".formatted(key, rows));
            default ->
                Job.orderedQuery("SELECT * FROM %s ORDER BY %s %s, id".formatted(rows, key, dice.pick("ASC", "DESC")));
        };
    }

    /** A table with the columns id (unique), key, text, maybe (often null) and payload. */
    static String rows(Dice dice) {
        int count = dice.pick(1, 300, 8000, 8000, 20_000);
        String key = dice.pick("id % 997", "id % 3", "if(id % 10 < 8, 7, id)", "nullif(pmod(xxhash64(id), 5000), 0)");
        String payload = dice.pick(
                "id * 0.25d",
                "unhex(sha2(string(id), 256))",
                "cast(id AS decimal(30, 4)) / 7",
                "array(id, null, id % 5)",
                "named_struct('a', string(id), 'b', array(id % 2 = 0))",
                "repeat('x', int(if(id % 2500 = 1, 300000, id % 40)))");
        return ("(SELECT id, %s AS key, repeat(string(id %% 1500), int(id %% 7)) AS text, nullif(id %% 5, 0) AS maybe,"
                        + " %s AS payload FROM range(0, %d, 1, %d))")
                .formatted(key, payload, count, dice.between(2, 5));
    }
}
