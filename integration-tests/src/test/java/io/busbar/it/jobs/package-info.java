/**
 * The code that runs inside the Spark applications of the integration tests. Start with {@link
 * io.busbar.it.jobs.Driver}, the application's main class, which runs each {@link
 * io.busbar.it.jobs.Job} that a suite sends it. The jobs are Java, so that one jar of them runs on
 * Scala 2.12 and 2.13. They may use Busbar's internals, but not ScalaTest.
 */
package io.busbar.it.jobs;
