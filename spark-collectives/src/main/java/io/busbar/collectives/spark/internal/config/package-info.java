/**
 * The settings {@code spark.busbar.collectives.*}, in {@code CollectiveSettings}.
 *
 * <p>It uses only the plugin.
 */
package io.busbar.collectives.spark.internal.config;
