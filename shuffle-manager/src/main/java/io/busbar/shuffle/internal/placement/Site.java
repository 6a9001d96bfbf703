package io.busbar.shuffle.internal.placement;

import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/**
 * The address of an executor's shuffle output: the fields of Spark's {@code BlockManagerId}.
 *
 * @param topology the rack or zone, if Spark's topology mapper knows it
 */
public record Site(String executorId, String host, int port, @Nullable String topology)
    implements Serializable {}
