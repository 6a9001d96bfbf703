/**
 * {@code busbar advise}: ranks past applications by what Busbar could save. {@link
 * io.busbar.tools.advise.AdviseCommand} starts {@code AdviseJob}, which reads the logs, and prints
 * its result. It may use {@code cli}, {@code launch} and {@code logs}, but not Spark.
 */
package io.busbar.tools.advise;
