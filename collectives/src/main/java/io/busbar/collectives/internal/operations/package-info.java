/**
 * Carries out each collective, by asking the planner for schedules and running them. Start at
 * {@code NumericCollectives.allReduce}.
 *
 * <p>It may use every internal package but {@code communicator}.
 */
package io.busbar.collectives.internal.operations;
