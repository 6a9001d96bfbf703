package io.busbar.tools.logs;

import java.util.List;

/**
 * What Busbar could save in one application. Its fields are those of {@code advise --json}.
 *
 * @param shuffleSeconds the task time spent writing shuffle data and waiting for fetches
 * @param touchableSeconds an upper bound on the task time that Busbar's shuffle and SQL rules could
 *     affect
 * @param ceiling the application's speed-up if all of that time were gone
 * @param joinRows the rows that were shuffled for joins
 * @param droppedRows how many of those, at least, found no match
 * @param fitSeconds the time in those of MLlib's fits for which Busbar has an estimator
 * @param operatorSeconds the task time of the stages with sorts and aggregates that Busbar
 *     replaces; the estimates leave out what that saves
 * @param queries those with the most of that time
 * @param skewedStages those that lost the most time to one task with too many rows
 * @param rerunSeconds the task time lost to fetch failures, and to map tasks that ran again
 * @param idleExecutorSeconds how long executors with shuffle output stayed beyond the idle timeout
 *     of dynamic allocation; a cache or the minimum size may have kept them too
 * @param savedTaskSeconds the estimated saving in task time
 * @param speedUp the estimated speed-up of the whole application
 * @param note a caveat on these numbers, or empty
 */
public record Advice(
    String id,
    String name,
    String log,
    double seconds,
    double taskSeconds,
    double shuffleSeconds,
    double touchableSeconds,
    double ceiling,
    long meanBlockBytes,
    long joinRows,
    long droppedRows,
    double fitSeconds,
    double operatorSeconds,
    List<OperatorUse> queries,
    List<SkewedStage> skewedStages,
    double rerunSeconds,
    double idleExecutorSeconds,
    double savedTaskSeconds,
    double speedUp,
    String note) {}
