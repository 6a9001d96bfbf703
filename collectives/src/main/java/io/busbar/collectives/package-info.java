/**
 * Collective operations, as in MPI and NCCL. Start at {@link io.busbar.collectives.Communicator};
 * {@link io.busbar.collectives.Data} describes the numbers that a call works on.
 *
 * <p>This is public API. It uses {@code io.busbar.memory}, and knows nothing of Spark.
 */
package io.busbar.collectives;
