/**
 * The reduce side: blocks from Spark's fetcher are decoded natively, into rows or for a native operator.
 *
 * <p>This package is internal: its public members may change in any release.
 */
package dev.tungsten.spark.read;
