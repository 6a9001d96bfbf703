package io.busbar.it.jobs.programs;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.apache.spark.sql.Dataset;

/** Compares the methods that programs call with those that this release's Dataset has. */
public final class DatasetCoverage {
  private static final int PROGRAMS = 4000;

  /** The methods that no program calls, under the reason. */
  private static final Map<String, String> LEFT_OUT =
      Map.of(
          "It reads the logical plan or a field, and runs nothing.",
          "columns dtypes encoder inputFiles isLocal isStreaming metadataColumn printSchema"
              + " sameSemantics semanticHash sparkSession sqlContext storageLevel toString",
          "It prints what take or queryExecution gives.",
          "explain show",
          "It is for streams, whose plans the rules leave alone.",
          "dropDuplicatesWithinWatermark writeStream",
          "It is deprecated, for createOrReplaceTempView or the function explode.",
          "explode registerTempTable",
          "It is private in Scala, and only the way in for Python and R.",
          "collectAsArrowToPython collectAsArrowToR collectToPython getRowsToPython javaToPython"
              + " mapInPandas mapPartitionsInR pythonMapInArrow tailToPython toArrowBatchRdd"
              + " toPythonIterator withSequenceColumn",
          "It is private or protected in Scala, and public methods call it.",
          "classTag exprEnc getRows htmlString id logicalPlan numericColumns"
              + " repartitionByExpression resolve resolvedEnc selectUntyped showString sortInternal"
              + " unpivotWithSeq");

  private DatasetCoverage() {}

  /** Returns the public methods that are neither generated nor left out for a reason. */
  public static Set<String> missingMethods() {
    Set<String> missing =
        Arrays.stream(Dataset.class.getDeclaredMethods())
            .filter(method -> Modifier.isPublic(method.getModifiers()))
            .filter(method -> !Modifier.isStatic(method.getModifiers()))
            .map(Method::getName)
            .filter(name -> !name.contains("$"))
            .collect(Collectors.toCollection(TreeSet::new));
    LEFT_OUT.values().forEach(names -> missing.removeAll(List.of(names.split(" ", -1))));
    for (int seed = 0; seed < PROGRAMS && !missing.isEmpty(); seed++) {
      ProgramGenerator.generate(seed, true)
          .statements()
          .forEach(statement -> missing.removeAll(statement.term().datasetMethods()));
    }
    return missing;
  }
}
