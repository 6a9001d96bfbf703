package io.busbar.ml.internal.solver;

import java.io.Serializable;

/**
 * A linear model, in the units of the input.
 *
 * @param weights those of each output in turn
 * @param history the objective at each step
 */
public record Coefficients(double[] weights, double[] intercepts, double scale, double[] history)
    implements Serializable {}
