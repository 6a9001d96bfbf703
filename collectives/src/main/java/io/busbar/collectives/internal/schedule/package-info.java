/**
 * The algorithms, as pure functions from a rank, a topology and a count to a {@code Schedule} of
 * sends, receives and reductions. Start at {@code Planner}, which picks the algorithm.
 *
 * <p>Nothing here does I/O, and it uses no other package of this module.
 */
package io.busbar.collectives.internal.schedule;
