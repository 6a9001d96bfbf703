package io.busbar.tools.logs;

/**
 * What Busbar could save one application. Its fields are those of {@code advise --json}.
 *
 * @param shuffleSeconds the task time in writing shuffle data and waiting for fetches
 * @param touchableSeconds the task time that Busbar's shuffle and SQL rules could touch at all
 * @param ceiling the speed-up if that time were gone
 * @param joinRows the rows that were shuffled for joins, of which {@code droppedRows} had no match
 * @param fitSeconds the time in MLlib's fits that Busbar has too
 * @param savedTaskSeconds an estimate, as {@code speedUp} is
 * @param note what qualifies the figures, or nothing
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
    double savedTaskSeconds,
    double speedUp,
    String note) {}
