/**
 * Drop-in replacements for MLlib's regressors: linear regression, decision trees, random forests
 * and gradient-boosted trees. Each only maps its parameters to the shared code in {@code
 * io.busbar.ml.internal}.
 */
package io.busbar.ml.regression;
