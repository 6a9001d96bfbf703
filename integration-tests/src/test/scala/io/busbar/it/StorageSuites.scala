package io.busbar.it

import io.busbar.it.jobs.SurvivalJobs
import io.busbar.plugin.internal.status.CopyMetrics
import java.nio.file.{Files, Path}
import scala.jdk.StreamConverters._
import scala.util.Using

/** What must hold for every kind of storage. */
abstract class StorageSuite extends SurvivalSuite with Slow {
  protected def uri: String

  override def settings = super.settings :+ s"spark.busbar.shuffle.storage=$uri"

  test("all executors are killed, and no map task runs again") {
    survives(SurvivalJobs.ALL_KILLED)("fallbacks") shouldBe "[]"
    metric(CopyMetrics.RESTORED) shouldBe SurvivalJobs.MAPS
  }

  test("a lost object costs only its own map task") {
    val result = run(SurvivalJobs.ALL_KILLED.on("less one object"))
    (result("value"), result("mapTasks")) shouldBe (expected, s"${SurvivalJobs.MAPS + 1}")
  }

  test("the storage is emptied when a shuffle ends") {
    value(SurvivalJobs.CLEAN_UP) shouldBe "empty"
  }
}

/** Also has encryption and authentication on, and so little memory that copies go to disk. */
class FileStorageSuite extends StorageSuite {
  private def storage = folder.resolve("storage of copies")
  private def strangers = storage.resolve("app-1-0/shuffle-0/map-0-executor-0")

  override def uri = s"file://$storage"
  override def settings = super.settings ++ Seq(
    "spark.busbar.shuffle.replication=2",
    "spark.busbar.shuffle.compress=never",
    "spark.busbar.memory.limit=16m",
    "spark.io.encryption.enabled=true",
    "spark.authenticate=true",
    "spark.authenticate.secret=the-suite"
  )

  override def beforeAll(): Unit = {
    Files.createDirectories(strangers.getParent)
    Files.writeString(strangers, "another application's")
  }

  test("no clear text is on a disk or in the storage") {
    value(SurvivalJobs.CLEAR_TEXT) shouldBe "0 of the objects and files"
  }

  test("at the application's end only the folders of others are left") {
    stopApplication()
    val left: Seq[Path] = Using.resource(Files.list(storage))(_.toScala(Seq))
    left.map(_.getFileName.toString) shouldBe Seq("app-1-0")
    Files.readString(strangers) shouldBe "another application's"
  }
}

class ShrinkingToZeroSuite extends IdleClusterSuite with Slow {
  override def settings = super.settings :+ s"spark.busbar.shuffle.storage=file://$folder/storage"

  test("all executors idle away, and no map task runs again") {
    survives(SurvivalJobs.IDLE.on("0"))
  }
}

class HdfsStorageSuite extends StorageSuite {
  private lazy val server = StorageServers.hdfs(installation.sparkHome, folder)
  private var isStarted = false

  override def uri = { isStarted = true; server.uri }
  override def settings = super.settings :+ "spark.hadoop.dfs.replication=1"

  override def afterAll(): Unit =
    try super.afterAll()
    finally if (isStarted) server.close()
}

/** An application whose storage is a bucket of an S3 server on loopback. */
trait OnS3 extends SurvivalSuite {
  private var server: Option[StorageServers.Server] = None

  protected def secret: String = StorageServers.S3Secret

  protected def s3: StorageServers.Server = server.getOrElse {
    server = Some(StorageServers.s3(folder))
    server.get
  }

  override def needs = super.needs :+ StorageServers.NeedsS3
  override def sharesDriver = false
  override def options =
    super.options ++ Seq("--jars", s"${installation.toolsJar},${Build.home}/.deps/s3-client/*.jar")
  override def settings =
    super.settings ++ (s3.hadoopSettings :+ s"fs.s3a.secret.key=$secret").map("spark.hadoop." + _)

  override def afterAll(): Unit =
    try super.afterAll()
    finally server.foreach(_.close())
}

class S3StorageSuite extends StorageSuite with OnS3 {
  override def uri = s3.uri
}

class RefusedCredentialsSuite extends SurvivalSuite with OnS3 with Slow {
  override def secret = "another-secret"
  override def settings = super.settings :+ s"spark.busbar.shuffle.storage=${s3.uri}"

  test("a job goes on without the storage, and one warning says so") {
    survives(SurvivalJobs.BETWEEN_STAGES.on("terminate"))
    "cannot write shuffle output to its storage.*403".r.findAllIn(driverLog) should have size 1
  }
}
