package io.busbar.bench;

import io.busbar.bench.report.BenchResults;
import io.busbar.bench.report.JobResults;
import io.busbar.bench.report.ResultTable;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;

/** Gathers one benchmark's tables and notes, and shows each as text when it arrives. */
final class ResultCollector {
  private final PrintStream text;
  private final List<ResultTable> tables = new ArrayList<>();
  private final List<String> notes = new ArrayList<>();

  ResultCollector(PrintStream text) {
    this.text = text;
  }

  void add(ResultTable table) {
    tables.add(table);
    text.println(table.toText() + "\n");
  }

  void addNote(String note) {
    notes.add(note);
    text.println(note + "\n");
  }

  /** Takes a line of a job's output. A line that holds no result goes to standard error. */
  void onJobOutput(String line) {
    if (!JobResults.receive(line, this::add, this::addNote)) {
      System.err.println(line);
    }
  }

  BenchResults toResults(String benchmark, String command) {
    return new BenchResults(benchmark, command, List.copyOf(tables), List.copyOf(notes));
  }
}
