/**
 * Alternating least squares. Each user and each item has one rank that owns it, and solves for its
 * factor. Start with {@code AlsFit} on the driver, and {@code AlsRank} on the ranks. A <i>side</i>
 * is the users or the items; a half-step solves for the <i>target</i> side from the <i>source</i>
 * side's factors.
 *
 * <p>It may use {@code Fit}, {@code rank} and the packages below that.
 */
package io.busbar.ml.internal.als;
