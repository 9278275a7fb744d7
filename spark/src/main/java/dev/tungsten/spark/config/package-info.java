/**
 * Settings, read as Spark reads them, and the resources that an executor really has.
 *
 * <p>This package is internal: its public members may change in any release.
 */
package dev.tungsten.spark.config;
