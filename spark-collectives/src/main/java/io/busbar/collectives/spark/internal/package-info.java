/**
 * Joins this module to the plugin, in {@code CollectivesModule}. The work is in the packages below,
 * any of which it may use.
 */
package io.busbar.collectives.spark.internal;
