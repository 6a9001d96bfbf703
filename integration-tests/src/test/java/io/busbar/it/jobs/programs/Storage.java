package io.busbar.it.jobs.programs;

import static io.busbar.it.jobs.programs.Term.expr;
import static io.busbar.it.jobs.programs.Term.strings;

import io.busbar.it.jobs.programs.Program.Trait;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.functions;

/** Caches, checkpoints, views and writes. */
final class Storage {
  static final Choices<Operator> ALL =
      new Choices<Operator>()
          .add(4, Storage::cache)
          .add(3, Storage::checkpoint)
          .add(1, Storage::globalView)
          .add(1, Storage::writeTable)
          .addIfDatasetHas("mergeInto", 1, Storage::merge);

  private static final Term NEW_PATH = Term.computed("newPath()", String.class, Execution::newPath);
  private static final Term NEW_NAME = Term.computed("newName()", String.class, Execution::newName);

  private Storage() {}

  /** Returns rows that no longer have the plan that computed them. */
  static Term copy(ProgramBuilder program, Term rows) {
    return program.oneIn(4) ? program.let(rows.call("localCheckpoint")) : writeFiles(program, rows);
  }

  static Relation cache(ProgramBuilder program, Relation input) {
    // Sessions share their cache, so the plan must be unlike that of any other run.
    Term unlikeOthers =
        NEW_NAME.then(" is not s", String.class, name -> "nvl(s, '') <> '" + name + "'");
    Term cached = input.call("where", unlikeOthers).call(program.pick("cache", "persist"));
    Term released =
        new Term(
            cached.text(),
            cached.type(),
            execution -> execution.cached((Dataset<?>) cached.evaluator().evaluate(execution)),
            cached.datasetMethods());
    return input.with(program.let(released));
  }

  /**
   * Compares the rows that a write leaves, and where stock repeats it, their order in the files.
   */
  static void writeAndCompare(ProgramBuilder program, Relation input) {
    Term files = writeFiles(program, input.data());
    Actions.compareRows(program, files);
    // A filter makes a shuffle smaller, so more of its partitions are coalesced into one file.
    boolean filesFollowSizes = program.settings.coalescesBySize() && program.has(Trait.JOINS);
    if (input.layout().hasOrder() && !filesFollowSizes) {
      program.add(Trait.DEPENDS_ON_PLAN);
      List<String> columns = new ArrayList<>(input.layout().ordered());
      columns.addAll(List.of("left(_metadata.file_name, 10)", "_metadata.row_index"));
      Term unsplit = program.let(writtenAgainIfSplit(input.data(), files));
      Actions.compareRows(program, unsplit.call("selectExpr", strings(columns)));
    }
  }

  /** A hot key that is split gives more files than stock's, so only then is it written whole. */
  private static Term writtenAgainIfSplit(Term rows, Term files) {
    return Term.computed(
        files.text() + ", written again if a key was split",
        Dataset.class,
        execution -> {
          if (!execution.hasSplitAWrite()) {
            return files.evaluator().evaluate(execution);
          }
          Dataset<?> data = (Dataset<?>) rows.evaluator().evaluate(execution);
          String path = execution.newPath();
          execution.session().conf().set(SessionSettings.SKEW_THRESHOLD, "1g");
          data.write().parquet(path);
          return execution.session().read().schema(data.schema()).parquet(path);
        });
  }

  private static Term writeFiles(ProgramBuilder program, Term rows) {
    program.add(Trait.WRITES);
    Term data = program.let(rows);
    Term path = program.let(NEW_PATH);
    program.let(data.call("write").call("parquet", path));
    return program.let(
        Term.SPARK.call("read").call("schema", data.call("schema")).call("parquet", path));
  }

  private static Relation checkpoint(ProgramBuilder program, Relation input) {
    String method = program.pick("localCheckpoint", "localCheckpoint", "checkpoint");
    return input.with(program.let(input.call(method, program.oneIn(2))));
  }

  private static Relation globalView(ProgramBuilder program, Relation input) {
    Term name = program.let(Term.computed("newName()", String.class, Execution::newGlobalView));
    program.let(
        input.call(program.pick("createGlobalTempView", "createOrReplaceGlobalTempView"), name));
    Term qualified = name.then(" in global_temp", String.class, view -> "global_temp." + view);
    return input.with(program.let(Term.SPARK.call("table", qualified)));
  }

  private static Relation writeTable(ProgramBuilder program, Relation input) {
    Term name = newTable(program, "parquet");
    if (program.oneIn(2)) {
      program.let(input.call("writeTo", name).call("using", "parquet").call("create"));
    } else {
      Term writer = input.call("withColumn", "p", expr("pmod(j, 2)")).call("write");
      program.let(writer.call("partitionBy", strings(List.of("p"))).call("saveAsTable", name));
    }
    return program.let(
        Term.SPARK.call("table", name).call("drop", "p"), Layout.OPEN, input.rowsPerKey());
  }

  private static Relation merge(ProgramBuilder program, Relation input) {
    String format = program.pick("iceberg", "iceberg", "delta");
    Relation changes = Aggregates.onePerGroup(program, input, List.of("k"));
    if (!program.hasTableFormats) {
      return new Relation(changes.data(), Layout.OPEN, input.rowsPerKey());
    }
    program.add(Trait.JOINS);
    Term name = newTable(program, format);
    Relation target = ProgramGenerator.table(program, Source.PARQUET);
    program.let(target.call("writeTo", name).call("using", format).call("create"));
    Term sameKey =
        name.then(
            ".k = changes.k", Column.class, table -> functions.expr(table + ".k = changes.k"));
    Term merge = changes.call("as", "changes").call("mergeInto", name, sameKey);
    program.let(
        merge
            .call("whenMatched")
            .call("updateAll")
            .call("whenNotMatched")
            .call("insertAll")
            .call("merge"));
    return program.let(Term.SPARK.call("table", name), Layout.OPEN, input.rowsPerKey());
  }

  private static Term newTable(ProgramBuilder program, String format) {
    program.add(Trait.WRITES);
    String namespace = format.equals("iceberg") ? "iceberg.db." : "";
    return program.let(Term.computed("newTable()", String.class, run -> run.newTable(namespace)));
  }
}
