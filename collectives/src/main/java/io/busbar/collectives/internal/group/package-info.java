/**
 * Who the ranks are, what a rank gets from its executor, and the detection of ranks that disagree
 * or have gone. Start at {@code Group} and {@code GroupCoordinator}. The module {@code
 * spark-collectives} implements the interfaces here.
 *
 * <p>It may use {@code schedule}, the transport and memory.
 */
package io.busbar.collectives.internal.group;
