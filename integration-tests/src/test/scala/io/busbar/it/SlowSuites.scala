package io.busbar.it

import java.nio.file.{Files, Path}
import java.time.Duration

import scala.jdk.CollectionConverters._
import scala.util.Using

import io.busbar.tools.cluster.Child
import org.apache.spark.sql.TPCDSSchema

/** The schema and the queries come from Spark's own tests. */
class TpcdsSuite extends SparkSuite with TPCDSSchema {
  private def jarOf(member: Class[_]) =
    Path.of(member.getProtectionDomain.getCodeSource.getLocation.toURI)

  override def options = super.options ++
    Seq("--jars", s"${installation.toolsJar},${jarOf(classOf[io.trino.tpcds.Table])}")

  // Tables this small make some queries divide by zero.
  override def settings = Seq("spark.sql.ansi.enabled=false")

  private lazy val loaded = for ((table, columns) <- tableColumns) {
    value(s"TpcdsJobs.load $table ${columns.replace('\n', ' ')}").toLong should be > 0L
  }

  private val queries =
    Using.resource(new java.util.zip.ZipFile(jarOf(classOf[TPCDSSchema]).toFile)) {
      _.entries.asScala.map(_.getName).filter(_.matches("tpcds/q.*\\.sql")).toSeq.sorted
    }

  test("all TPC-DS queries give stock's rows") {
    assume(Build.slow, "slow")
    loaded
    queries should have size 103
    val results = for (query <- queries) yield {
      val file = folder.resolve(query.stripPrefix("tpcds/"))
      Files.copy(getClass.getResourceAsStream(s"/$query"), file)
      query -> attempt(s"compare TpcdsJobs.query $file")
    }
    results.filter { case (_, result) =>
      result.contains("error") || result("value") != result("stock")
    } shouldBe empty
    val withRows = results.count { case (_, result) =>
      !result("value").startsWith("0 rows") && result("paths") != "[]"
    }
    info(s"$withRows queries returned rows through Busbar's shuffle")
    withRows should be > 50
  }
}

class PySparkSuite extends SparkSuite {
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
    assume(Build.slow, "slow")
    val packages = prefix.resolve("lib").toFile.listFiles.filter(_.getName.startsWith("python3."))
    val spark = Build.installation(
      packages.map(_.toPath.resolve("site-packages/pyspark")).find(Files.exists(_)).get
    )
    val all =
      spark.withBusbar((options ++ Seq("--conf", "spark.ui.enabled=false") ++ arguments).asJava)
    val environment = Map(
      "SPARK_HOME" -> spark.sparkHome.toString,
      "PYSPARK_PYTHON" -> prefix.resolve("bin/python").toString
    )
    Using.resource(
      new Child(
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
      "busbar.ml.classification.LogisticRegression 9",
      "busbar.ml.classification.LogisticRegression",
      "busbar.ml.clustering.KMeans 4",
      "busbar.ml.clustering.KMeans 6"
    )
    lines.last should startWith("busbar.ml does not work over Spark Connect")
  }
}
