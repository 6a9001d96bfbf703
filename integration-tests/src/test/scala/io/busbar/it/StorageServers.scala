package io.busbar.it

import io.busbar.bench.cluster.StandaloneCluster.freePort
import io.busbar.tools.launch.ChildProcess
import java.nio.file.{Files, Path}
import java.time.Duration
import org.scalatest.concurrent.Eventually._
import org.scalatest.time.SpanSugar._
import scala.jdk.CollectionConverters._

/** Starts real servers for the storage suites, on loopback. */
object StorageServers {
  final class Server(val uri: String, val hadoopSettings: Seq[String], daemons: ChildProcess*)
      extends AutoCloseable {
    override def close(): Unit = daemons.foreach(_.close())
  }

  private val weed = Build.home.resolve(".deps/seaweedfs/bin/weed")

  val NeedsS3 = new Need("conda-forge's seaweedfs", Files.exists(weed))
  val S3Secret = "the-secret"

  /** A NameNode and a DataNode. */
  def hdfs(spark: Path, folder: Path): Server = {
    val uri = s"hdfs://127.0.0.1:${freePort()}"
    val addresses =
      Seq(
        "namenode.http-address",
        "datanode.address",
        "datanode.http.address",
        "datanode.ipc.address"
      )
    val settings = Seq(s"fs.defaultFS=$uri", s"hadoop.tmp.dir=$folder/hdfs", "dfs.replication=1") ++
      addresses.map(name => s"dfs.$name=127.0.0.1:0") :+ "dfs.datanode.hostname=127.0.0.1"
    def daemon(main: String, log: String, arguments: String*) = start(
      Seq(s"${sys.props("java.home")}/bin/java", "-Xmx400m") ++ Jvm.Quick.split(" ") ++ Seq(
        "-Dlog4j2.configurationFile=classpath:org/apache/spark/log4j2-defaults.properties",
        "-cp",
        s"${Build.home}/.deps/yarn/*:$spark/jars/*",
        s"org.apache.hadoop.hdfs.server.$main"
      ) ++ settings.map("-D" + _) ++ arguments,
      folder.resolve(log)
    )
    assert(daemon("namenode.NameNode", "format.log", "-format").finish(Duration.ofMinutes(1)) == 0)
    val daemons =
      Seq(daemon("namenode.NameNode", "name.log"), daemon("datanode.DataNode", "data.log"))
    whenReady(new Server(s"$uri/shuffle", Nil, daemons: _*)) {
      assert(Files.readString(daemons(1).log).contains("Successfully sent block report"))
    }
  }

  /** SeaweedFS, with one user and one bucket. */
  def s3(folder: Path): Server = {
    val users = Files.writeString(
      folder.resolve("users.json"),
      s"""{"identities": [{"name": "suite", "actions": ["Admin", "Read", "Write", "List"],
         |"credentials": [{"accessKey": "suite", "secretKey": "$S3Secret"}]}]}""".stripMargin
    )
    val ports = Seq("master", "volume", "filer", "s3")
      .flatMap(part => Seq(s"$part.port", s"$part.port.grpc"))
      .map(_ -> freePort())
      .toMap
    val server = start(
      Seq(s"$weed", "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false") ++
        Seq(
          s"-dir=${Files.createDirectory(folder.resolve("weed"))}",
          "-s3",
          s"-s3.config=$users"
        ) ++
        Seq("-s3.port.iceberg=0", "-master.volumeSizeLimitMB=64", "-volume.max=100") ++
        ports.map { case (name, port) => s"-$name=$port" },
      folder.resolve("weed.log")
    )
    val client = Seq(
      s"fs.s3a.endpoint=http://127.0.0.1:${ports("s3.port")}",
      "fs.s3a.endpoint.region=us-east-1",
      "fs.s3a.path.style.access=true",
      "fs.s3a.aws.credentials.provider=org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
      "fs.s3a.access.key=suite"
    )
    whenReady(new Server("s3a://bucket/shuffle", client, server)) {
      assert(Files.readString(server.log).contains("Start Seaweed S3 API Server"))
      val master = s"127.0.0.1:${ports("master.port")}.${ports("master.port.grpc")}"
      val shell = start(Seq(s"$weed", "shell", s"-master=$master"), folder.resolve("shell.log"))
      shell.writeLine("s3.bucket.create -name bucket")
      assert(shell.finish(Duration.ofSeconds(30)) == 0)
    }
  }

  private def whenReady(server: Server)(check: => Any): Server =
    try {
      eventually(timeout(2.minutes), interval(300.millis))(check)
      server
    } catch {
      case failure: Throwable =>
        server.close()
        throw failure
    }

  private def start(command: Seq[String], log: Path) =
    new ChildProcess(command.asJava, "127.0.0.1", Map.empty[String, String].asJava, log)
}
