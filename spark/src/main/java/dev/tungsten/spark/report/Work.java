package dev.tungsten.spark.report;

import dev.tungsten.spark.config.OperatorKind;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * A kind of work that Tungsten either takes or leaves to Spark. The driver decides for shuffles and plan nodes, and
 * each task decides for itself.
 */
public final class Work {
    public static final Work SHUFFLE = new Work("shuffles", "shuffles");
    public static final Work JOIN_FILTER = new Work("joinFilters", "join filters");
    public static final Work MAP_TASK = new Work("mapTasks", "map tasks");

    /**
     * Its name among the metrics and in the event log. Dashboards and `tungsten advise` read it, so it never changes.
     */
    final String key;

    final String plural;

    private Work(String key, String plural) {
        this.key = key;
        this.plural = plural;
    }

    /** An operator's nodes in plans. */
    public static Work nodesOf(OperatorKind operator) {
        return new Work(operator.key + "s", operator.key + "s");
    }

    /** The tasks that run an operator. */
    public static Work tasksOf(OperatorKind operator) {
        return new Work(operator.key + "Tasks", operator.activity + " tasks");
    }

    static List<Work> all() {
        List<Work> all = new ArrayList<>();
        all.add(SHUFFLE);
        Arrays.stream(OperatorKind.values()).map(Work::nodesOf).forEach(all::add);
        all.add(JOIN_FILTER);
        all.add(MAP_TASK);
        Arrays.stream(OperatorKind.values()).map(Work::tasksOf).forEach(all::add);
        return all;
    }
}
