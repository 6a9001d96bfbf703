package io.busbar.it.jobs.programs;

import io.busbar.it.jobs.programs.Program.Statement;
import io.busbar.it.jobs.programs.Program.Trait;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.Stream;

/** A program while it is generated, and the source of its random choices. */
final class ProgramBuilder {
  final SessionSettings settings;

  /** Whether Delta and Iceberg may be used. */
  final boolean hasTableFormats;

  private final long seed;
  private final Random random;
  private final List<Statement> statements = new ArrayList<>();
  private final Set<Trait> traits = EnumSet.noneOf(Trait.class);
  private String lastKey = "k";

  ProgramBuilder(long seed, boolean hasTableFormats) {
    this.seed = seed;
    this.hasTableFormats = hasTableFormats;
    // Random's first values are alike for seeds that are close.
    random = new Random(new SplittableRandom(seed).nextLong());
    settings = SessionSettings.choose(random);
  }

  int below(int bound) {
    return random.nextInt(bound);
  }

  boolean oneIn(int times) {
    return below(times) == 0;
  }

  <T> T pick(List<T> choices) {
    return choices.get(below(choices.size()));
  }

  String pick(String... choices) {
    return choices[below(choices.length)];
  }

  /**
   * Returns a column to join or group on: often the last one, since rules follow a key through a
   * plan.
   */
  String key() {
    if (oneIn(2)) {
      lastKey = pick(Columns.KEYS);
    }
    return lastKey;
  }

  /** Returns up to so many keys. */
  List<String> keys(int count) {
    return Stream.of(key(), pick(Columns.KEYS)).limit(count).distinct().toList();
  }

  void prefer(String key) {
    lastKey = key;
  }

  List<String> shuffled(List<String> values) {
    List<String> copy = new ArrayList<>(values);
    Collections.shuffle(copy, random);
    return copy;
  }

  /** Long programs take long, and their faults are hard to read. */
  boolean isShort() {
    return statements.size() < 3;
  }

  /** Adds a statement, and returns the variable that holds its value. */
  Term let(Term term) {
    String name = "x" + statements.size();
    statements.add(new Statement(name, term));
    return Term.computed(name, term.type(), execution -> execution.variable(name));
  }

  Relation let(Term data, Layout layout, int rowsPerKey) {
    return new Relation(let(data), layout, rowsPerKey);
  }

  /** Makes a value a part of the answer. A list is compared in its order. */
  void compare(Term term) {
    statements.add(new Statement(null, term));
  }

  void add(Trait trait) {
    traits.add(trait);
  }

  boolean has(Trait trait) {
    return traits.contains(trait);
  }

  Program build() {
    return new Program(seed, settings.toMap(), List.copyOf(statements), Set.copyOf(traits));
  }
}
