package dev.tungsten.spark.config;

/** The SQL operators. The planner, the settings and the report all go by this list. */
public enum OperatorKind {
    SORT("sort", "sorting", "plan.SortRule"),
    EXCHANGE("exchange", "partitioning", "plan.ExchangeRule"),
    AGGREGATE("aggregate", "aggregating", "plan.AggregateRule"),
    WINDOW("window", "window", "plan.WindowRule"),
    TOP_N("topN", "top-N", "plan.TopNRule"),
    JOIN("join", "joining", "plan.JoinRule");

    /** Its name in settings and metrics. */
    public final String key;
    /** What a task that runs it is doing. */
    public final String activity;
    /** The Scala object that is its rule. */
    public final String rule;

    OperatorKind(String key, String activity, String rule) {
        this.key = key;
        this.activity = activity;
        this.rule = rule;
    }

    /** The setting that turns it on or off. */
    public String setting() {
        return Names.PREFIX + "sql." + key + ".enabled";
    }
}
