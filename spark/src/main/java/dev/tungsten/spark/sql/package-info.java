/**
 * The parts of the SQL operators that touch raw memory or native code. The rest is in Scala, in folders of the same
 * names.
 *
 * <p>This package and those in it are internal: their public members may change in any release.
 */
package dev.tungsten.spark.sql;
