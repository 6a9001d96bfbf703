/**
 * The user's commands. Start at {@link io.busbar.tools.Main}; each command has a package of its
 * own.
 *
 * <p>The commands run in a small JVM that has only the tools' jar, with neither Spark nor Busbar's
 * jar. Work that needs those is in {@code jobs}, and is started through spark-submit.
 */
package io.busbar.tools;
