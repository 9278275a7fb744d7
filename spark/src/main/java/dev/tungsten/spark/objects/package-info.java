/**
 * An RDD's records as objects on the heap, where a map or a reduce task combines or sorts them.
 *
 * <p>This package is internal: its public members may change in any release.
 */
package dev.tungsten.spark.objects;
