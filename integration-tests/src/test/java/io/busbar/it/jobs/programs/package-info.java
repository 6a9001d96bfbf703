/**
 * Generates DataFrame programs from seeds, and compares their answers with stock Spark's.
 *
 * <p>{@code ProgramGenerator} chains operators over the tables of {@code Source}, and ends with an
 * action. A program is a list of method calls, so it can be printed, and run any number of times.
 * Beside each DataFrame the generator keeps a {@code Layout}: what stock repeats of its partitions
 * and their order. An operator that depends on those, such as a sample, shows no more than stock
 * repeats. {@code Oracle} runs a program with the rules off and on, while {@code TaskFaults} delays
 * and fails its tasks.
 */
package io.busbar.it.jobs.programs;
