/**
 * Implements the communicator: checks each call's arguments, keeps calls in order, and turns a
 * failure into an exception on every rank. Start at {@code GroupCommunicator}.
 *
 * <p>It may use every other package of this module.
 */
package io.busbar.collectives.internal.communicator;
