package io.busbar.it

import java.nio.file.Files
import java.time.Duration

import scala.jdk.CollectionConverters._
import scala.util.Using

import io.busbar.tools.launch.ChildProcess

/** Shuffles and fits from PySpark. */
class PySparkSuite extends SparkSuite with Slow {
  private val prefix = Build.home.resolve(".deps/pyspark")

  private val program =
    """from pyspark.sql import SparkSession
      |spark = SparkSession.builder.getOrCreate()
      |sc = spark.sparkContext
      |for enabled in ("false", "true"):
      |    sc.setLocalProperty("spark.busbar.shuffle.enabled", enabled)
      |    sums = sc.range(200000, numSlices=4).map(lambda n: (n % 999, n)).reduceByKey(lambda a, b: a + b)
      |    rows = spark.range(50000).repartition(5, "id").rdd.map(lambda row: row.id)
      |    handle = sc._jsc.parallelize([1]).zipWithIndex().partitionBy(sc._jvm.org.apache.spark.HashPartitioner(1))
      |    kind = handle.rdd().dependencies().head().shuffleHandle().getClass().getSimpleName()
      |    print(kind, hash(tuple(sums.sortByKey().collect())), rows.sum())
      |""".stripMargin

  /** Runs a script on conda-forge's PySpark, and returns what it prints. */
  private def python(arguments: String*): Seq[String] = {
    val packages = prefix.resolve("lib").toFile.listFiles.filter(_.getName.startsWith("python3."))
    val spark = Build.installation(
      packages.map(_.toPath.resolve("site-packages/pyspark")).find(Files.exists(_)).get
    )
    val settings = "spark.ui.enabled=false" +:
      Seq("driver", "executor").map(role => s"spark.$role.defaultJavaOptions=${Jvm.Assertions}")
    val all = spark.withBusbar((options ++ settings.flatMap(Seq("--conf", _)) ++ arguments).asJava)
    val environment = Map(
      "SPARK_HOME" -> spark.sparkHome.toString,
      "PYSPARK_PYTHON" -> prefix.resolve("bin/python").toString
    )
    Using.resource(
      new ChildProcess(
        spark.command("spark-submit", all),
        "127.0.0.1",
        environment.asJava,
        folder.resolve("driver.log")
      )
    ) { child =>
      val lines = Output.of(child)
      withClue(lines.mkString("\n"))(child.finish(Duration.ofMinutes(1)) shouldBe 0)
      lines
    }
  }

  test("PySpark's shuffles give stock's answers") {
    val lines = python(Files.writeString(folder.resolve("job.py"), program).toString)
    val Seq(stock, busbar) = lines.filter(_.matches("\\w+Handle .*")).map(_.split(" ").toSeq)
    (stock.head, busbar.head) shouldBe ("BypassMergeSortShuffleHandle", "BusbarHandle")
    busbar.tail shouldBe stock.tail
    busbar.last shouldBe "1249975000"
  }

  test("busbar.ml fits from the jar as a py-file, and loads from the wheel in a fresh process") {
    val script = Build.home.resolve("python/tests/fit_and_load.py").toString
    python("--py-files", installation.jar.toString, script, "save", s"$folder") should contain(
      "saved"
    )
    Files.readString(folder.resolve("driver.log")) should include("trained on 2 ranks")

    val wheel = Files.copy(Build.wheel, folder.resolve("wheel.zip"))
    val lines = python("--py-files", wheel.toString, script, "load", s"$folder")
    lines should contain inOrder (
      "pyspark.ml.classification.LogisticRegressionModel",
      "pyspark.ml.classification.LogisticRegression",
      "pyspark.ml.classification.LogisticRegression 9",
      "busbar.ml.classification.LogisticRegression 9",
      "busbar.ml.clustering.KMeans 4",
      "busbar.ml.clustering.KMeans 6"
    )
  }
}
