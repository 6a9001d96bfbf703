package io.busbar.it

import io.busbar.it.jobs.{OwnJucxJobs, SqlJobs}
import io.busbar.tools.launch.ChildProcess
import java.nio.file.{Files, Path}
import java.time.Duration
import scala.jdk.CollectionConverters._
import scala.util.Using

/** What a job brings: an older JUCX than Busbar's, and a copy of UCX on its library path. */
object OwnJucxFiles {
  def jar: Path = Build.jarOf(classOf[org.openucx.jucx.ucp.UcpWorker])

  def libraries(folder: Path): Path = {
    val copy = Files.createDirectories(folder.resolve("own-ucx"))
    for (name <- "mstp".map(letter => s"libuc$letter.so") if !Files.exists(copy.resolve(name))) {
      val file = Files.copy(Build.home.resolve(s".deps/ucx/lib/$name.0"), copy.resolve(s"$name.0"))
      Files.createSymbolicLink(copy.resolve(name), file)
    }
    copy
  }
}

/** A job's own JUCX beside Busbar's, without Spark and in one class loader. */
class OwnJucxSuite extends IntegrationSuite {
  override def needs = Seq(Needs.Ucx)

  private lazy val folder = Build.workFolder(suiteName)

  for ((when, whose) <- Seq("before" -> "the job's", "while" -> "the job's", "after" -> "Busbar's"))
    test(s"a JUCX that is loaded $when Busbar starts works, and so does Busbar") {
      val installation = Build.installation(Build.sparkHome(Build.spark))
      val environment = Map(
        "LD_LIBRARY_PATH" -> OwnJucxFiles.libraries(folder).toString,
        "JAVA_TOOL_OPTIONS" -> Jvm.Quick
      )
      val command = installation.java(
        Seq(OwnJucxFiles.jar, Build.jobs).asJava,
        "io.busbar.it.jobs.OwnJucxProcess",
        Seq(when, installation.ucx.toString).asJava
      )
      Using.resource(
        new ChildProcess(command, "127.0.0.1", environment.asJava, folder.resolve(s"$when.log"))
      ) { child =>
        val printed = Output.of(child).mkString(" ")
        withClue(Files.readString(child.log)) {
          printed should fullyMatch regex
            s"\\{ucx/(posix|sysv)=1048576} on $whose UCX ${OwnJucxFiles.jar.getFileName}"
          child.finish(Duration.ofMinutes(1)) shouldBe 0
        }
      }
    }
}

abstract class OwnJucxJobSuite(key: String, early: Boolean) extends SparkSuite with Slow {
  override def options = super.options ++
    (if (key == "--jars") Seq(key, s"${installation.toolsJar},${OwnJucxFiles.jar}")
     else Seq("--conf", s"$key=${OwnJucxFiles.jar}"))

  override def settings =
    Seq(s"spark.executor.extraLibraryPath=${OwnJucxFiles.libraries(folder)}") ++
      Option.when(early)("spark.plugins=io.busbar.it.jobs.OwnJucxJobs")

  test(s"a job's JUCX from $key works beside Busbar's shuffle") {
    value(OwnJucxJobs.SEND) shouldBe Seq
      .fill(2)(OwnJucxFiles.jar.getFileName)
      .mkString("[", ", ", "]")
    sameAsStock(SqlJobs.JOIN_AND_AGGREGATE)
  }
}

class EarlyJucxInJarsSuite extends OwnJucxJobSuite("--jars", early = true)

class LateJucxInJarsSuite extends OwnJucxJobSuite("--jars", early = false)

class EarlyJucxOnClassPathSuite
    extends OwnJucxJobSuite("spark.executor.extraClassPath", early = true)

/** Spark 3.5 has Busbar's jar on the class path too. */
class LateJucxOnClassPathSuite
    extends OwnJucxJobSuite("spark.executor.extraClassPath", early = false) {
  override def release = "3.5.10"
}
