package io.busbar.it.jobs.programs;

/** Adds the statements to a program that make one relation from another. */
interface Operator {
  Relation apply(ProgramBuilder program, Relation input);
}
