package io.busbar.ml.internal.als;

import java.io.Serializable;

/**
 * The parameters of a fit of ALS.
 *
 * @param length MLlib's {@code rank}: the numbers in a factor
 */
record AlsConfig(
    int numFactors,
    int maxIter,
    double regParam,
    boolean implicit,
    double alpha,
    boolean nonNegative,
    int userBlocks,
    int itemBlocks,
    long seed)
    implements Serializable {}
