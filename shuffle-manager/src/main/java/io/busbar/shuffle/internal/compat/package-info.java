/**
 * The shuffle's uses of Spark and JVM internals that are private, optional, or differ between
 * releases. Start with {@code CoreInternals}. May use Spark, and no other package of Busbar.
 */
package io.busbar.shuffle.internal.compat;
