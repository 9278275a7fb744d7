package dev.tungsten.spark.report;

/** A kind of work that Tungsten either takes or leaves to Spark. The driver decides the first four, and tasks the rest. */
public enum Work {
  SHUFFLE("shuffles", "shuffles"),
  SORT("sorts", "sorts"),
  EXCHANGE("exchanges", "exchanges"),
  AGGREGATE("aggregates", "aggregates"),
  MAP_TASK("mapTasks", "map tasks"),
  SORT_TASK("sortTasks", "sorting tasks"),
  AGGREGATE_TASK("aggregateTasks", "aggregating tasks");

  /** Its name among the metrics and in the event log. Dashboards and `tungsten advise` read it, so it never changes. */
  final String key;
  final String plural;

  Work(String key, String plural) {
    this.key = key;
    this.plural = plural;
  }
}
