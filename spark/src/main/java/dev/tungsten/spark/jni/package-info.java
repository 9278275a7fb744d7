/**
 * The native library: loading it, and the functions that the shuffle calls.
 *
 * <p>This package is internal: its public members may change in any release.
 */
package dev.tungsten.spark.jni;
