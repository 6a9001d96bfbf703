/**
 * One class that must be in Spark's package to extend spark-submit's option parser. It may use only
 * the JDK and Spark's launcher. {@code SubmitArguments} is its only caller.
 */
package org.apache.spark.launcher;
