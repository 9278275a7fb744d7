/**
 * Native memory: one pool for each executor, and one native task for each Spark task.
 *
 * <p>This package is internal: its public members may change in any release.
 */
package dev.tungsten.spark.memory;
