/**
 * The map side: records go into the native writer, and its files are committed through Spark's resolver.
 *
 * <p>This package is internal: its public members may change in any release.
 */
package dev.tungsten.spark.write;
