/**
 * The Java classes behind Python's {@code busbar.ml.recommendation}. PySpark finds the Python class
 * of a saved stage by its Java class's name, so these have the Python package's name. Each is an
 * empty subclass of the estimator in {@code io.busbar.ml.recommendation}.
 */
package busbar.ml.recommendation;
