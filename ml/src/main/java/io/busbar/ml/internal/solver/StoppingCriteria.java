package io.busbar.ml.internal.solver;

import java.io.Serializable;

/** When an iterative solver stops: MLlib's {@code maxIter} and {@code tol}. */
public record StoppingCriteria(int maxIter, double tolerance) implements Serializable {}
