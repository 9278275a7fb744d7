/**
 * The SQL operators: the rule that puts them in a plan, their nodes, and how rows pass between them in batches.
 *
 * <p>This package is internal: its public members may change in any release.
 */
package dev.tungsten.spark.sql;
