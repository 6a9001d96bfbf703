/**
 * The plugin's uses of Spark internals that are private or that differ between releases.
 *
 * <p>Start with {@code LinkageProbe}, which the shuffle and the SQL rules use to detect a build of
 * Spark that they cannot run on. May use Spark's core, and no other package of Busbar.
 */
package io.busbar.plugin.internal.compat;
