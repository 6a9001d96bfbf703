package io.busbar.ml.internal.solver;

import java.io.Serializable;

/**
 * A linear model, in the units of the input.
 *
 * @param weights the weight vectors of all outputs, concatenated
 * @param scale the scale of Huber regression, and otherwise 1
 * @param history the objective's value at each step
 */
public record Coefficients(double[] weights, double[] intercepts, double scale, double[] history)
    implements Serializable {}
