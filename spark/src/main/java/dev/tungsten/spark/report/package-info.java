/**
 * What an application is told of Tungsten: a line at the start, a summary at the end, and metrics.
 *
 * <p>This package is internal: its public members may change in any release.
 */
package dev.tungsten.spark.report;
