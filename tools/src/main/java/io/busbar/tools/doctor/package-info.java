/**
 * {@code busbar doctor}: checks a cluster. {@link io.busbar.tools.doctor.DoctorCommand} starts
 * {@code DoctorJob}, which does the checks, and prints its result. It may use {@code cli} and
 * {@code launch}, but not Spark.
 */
package io.busbar.tools.doctor;
