/**
 * The estimators' uses of Spark and Scala internals that differ between releases, or that need
 * reflection. Each class stands alone, and none may use another package of Busbar.
 */
package io.busbar.ml.internal.compat;
