/**
 * The Spark applications behind the commands, and the data sets that benchmarks and tests share.
 * Start at {@link io.busbar.tools.jobs.DemoJob}, {@link io.busbar.tools.jobs.DoctorJob} or {@link
 * io.busbar.tools.jobs.AdviseJob}. Only this package of the tools may use Spark and all of Busbar.
 */
package io.busbar.tools.jobs;
