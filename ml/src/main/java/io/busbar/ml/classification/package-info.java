/**
 * Drop-in replacements for MLlib's classifiers: logistic regression, the linear SVM, decision
 * trees, random forests and gradient-boosted trees. Each only maps its parameters to the shared
 * code in {@code io.busbar.ml.internal}. {@link io.busbar.ml.classification.LinearSVC} is the
 * shortest example.
 */
package io.busbar.ml.classification;
