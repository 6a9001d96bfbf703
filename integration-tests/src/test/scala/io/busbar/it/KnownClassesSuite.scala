package io.busbar.it

import java.lang.reflect.Modifier
import java.nio.file.{Files, Path}
import java.util.jar.JarFile

import scala.jdk.CollectionConverters._
import scala.util.Using

import io.busbar.sql.internal.planner.analysis.KnownClasses
import org.apache.xbean.asm9.ClassReader

/** Checks the table of the classes that the SQL rules know against the jars of each release. */
class KnownClassesSuite extends IntegrationSuite {
  private val SlowReleases = Seq("4.0.5", "4.2.1")
  private val Releases = Seq("3.5.10", Build.spark, "4.3.0") ++ SlowReleases

  private val listed = KnownClasses.all.keySet.asScala.map(_.replace('.', '/')).toSet

  /** Returns the header of each class of Spark SQL, by its name. */
  private def classesIn(jars: Path): Map[String, ClassReader] =
    Using
      .resource(Files.newDirectoryStream(jars, "spark-{sql,catalyst,hive,avro}*.jar"))(
        _.asScala.toList
      )
      .flatMap { path =>
        Using.resource(new JarFile(path.toFile)) { jar =>
          jar.entries.asScala
            .filter(entry => entry.getName.matches("org/apache/spark/sql/.*\\.class"))
            .map(entry => new ClassReader(jar.getInputStream(entry)))
            .toList
        }
      }
      .map(header => header.getClassName -> header)
      .toMap

  private def jarsOf(release: String) = Build.sparkHome(release).resolve("jars")

  for (release <- Releases)
    test(
      s"each operator of Spark $release is in the table",
      Needs.SlowFlag.unless(!SlowReleases.contains(release))
    ) {
      val classes = classesIn(jarsOf(release))
      def isOperator(name: String): Boolean = name == "org/apache/spark/sql/execution/SparkPlan" ||
        classes.get(name).exists(header => isOperator(header.getSuperName))
      val operators =
        classes.keySet
          .filter(name => isOperator(name) && !Modifier.isAbstract(classes(name).getAccess))
      operators.size should be > 100
      operators -- listed shouldBe empty
    }

  test("each listed class of Spark SQL is in some release", Needs.SlowFlag) {
    val elsewhere = "org/apache/(iceberg|spark/sql/(hive|avro|delta))/.*"
    Releases
      .foldLeft(listed)((left, release) => left -- classesIn(jarsOf(release)).keySet)
      .filterNot(_.matches(elsewhere)) shouldBe empty
  }
}
