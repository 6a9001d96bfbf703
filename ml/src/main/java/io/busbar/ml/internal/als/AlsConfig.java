package io.busbar.ml.internal.als;

import java.io.Serializable;

/**
 * The parameters of an ALS fit.
 *
 * @param numFactors MLlib's {@code rank}: the length of a user's or item's factor. In Busbar, a
 *     rank is a member of a communicator.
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
