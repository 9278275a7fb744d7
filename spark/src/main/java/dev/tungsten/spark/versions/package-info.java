/**
 * What differs between Spark's versions, and all that is reached by reflection.
 *
 * <p>This package is internal: its public members may change in any release.
 */
package dev.tungsten.spark.versions;
