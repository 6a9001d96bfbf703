package io.busbar.it

import java.nio.file.Files

import scala.jdk.CollectionConverters._
import scala.util.Using

import io.busbar.it.jobs.MlStorageJobs
import org.apache.commons.io.FileUtils

/** Saving and loading of estimators, pipelines and models, and the manual's example of it. */
trait MlStorageCases extends MllibCompatibility {
  test("a fitted pipeline with OneVsRest saves only MLlib's classes") {
    run(MlStorageJobs.SAVE_ONE_VS_REST.on(s"$folder/one-vs-rest"))
    val files = FileUtils.listFiles(folder.resolve("one-vs-rest").toFile, Array("txt"), true)
    val metadata = files.asScala.map(file => Files.readString(file.toPath)).mkString
    metadata should (include(s"\"org.apache.spark.ml.$Tree\"") and not include "busbar")
  }

  test(
    "pipelines are tuned in parallel, and load in a fresh process; a model needs no Busbar",
    Needs.SlowFlag
  ) {
    val Array(model, best) =
      value(MlStorageJobs.TUNE_AND_SAVE.on(s"$folder")).split(" "): @unchecked
    best should startWith("0.001/")
    driverLog should not include "a Spark job for each step"
    val anywhere = Seq(model, best, savesModelsWithMllibsClasses())
    val load = Seq("--master", "local", "--class", "io.busbar.it.jobs.MlStorageJobs") ++
      Seq("--conf", "spark.ui.enabled=false", "--driver-java-options", Jvm.Quick) ++
      Seq(Build.jobs.toString, folder.toString)
    def printed(arguments: Seq[String]) = Using.resource(submit(arguments, "load.log"))(Output.of)
    printed(load) shouldBe anywhere
    printed(withBusbar(load)) shouldBe anywhere :+ "7 huber 5 9"
  }

  test("estimators that format version 1 has saved load, in a pipeline and in a tuning") {
    val samples = Build.home.resolve("integration-tests/src/test/format-1")
    value(MlStorageJobs.LOAD_ESTIMATORS.on(s"$samples")) shouldBe "[2, 7, huber, 5, 6, 3, 2.0]"
  }

  test("trees and ALS that format version 2 has saved load") {
    val samples = Build.home.resolve("integration-tests/src/test/format-2")
    val saved = Seq(Tree, Forest, Boosted, NumberTree, NumberForest, NumberBoosted, Als)
      .map("io.busbar.ml." + _) :+ s"busbar.ml.$Als"
    value(MlStorageJobs.LOAD_TREES_AND_ALS.on(s"$samples")) shouldBe
      saved.zipWithIndex.map { case (name, seed) => s"$name $seed" }.mkString("[", ", ", "]")
  }

  test("the manual's example is the one that runs") {
    def found(pattern: String, file: String) =
      pattern.r
        .findFirstMatchIn(Files.readString(Build.home.resolve(file)))
        .get
        .group(1)
        .replaceAll("\\s", "")
    found("(?s)```java\n(.*?)```", "docs/ml.md") should endWith(
      found(
        "(?s)// example\n(.*?)// end",
        "integration-tests/src/test/java/io/busbar/it/jobs/MlStorageJobs.java"
      )
    )
  }
}
