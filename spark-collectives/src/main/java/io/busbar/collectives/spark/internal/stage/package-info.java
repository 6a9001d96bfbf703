/**
 * Makes the tasks of a stage a group of ranks. Start at {@code RankOutput}, which builds the stage,
 * and {@code StageGroup}, which each task joins.
 *
 * <p>It may use {@code gang}, {@code metrics}, {@code config}, the collectives and the plugin.
 */
package io.busbar.collectives.spark.internal.stage;
