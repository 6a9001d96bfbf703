package io.busbar.it

/** Options for the JVMs that the suites start. */
object Jvm {

  /** Every driver and executor checks the assertions of Busbar, Spark and their libraries. */
  val Assertions = "-ea"

  /**
   * The serial collector does the least work for a small heap. Spark loads so many classes that the
   * default size of the metaspace would cost several full collections at each start.
   */
  val CheapGc = "-XX:+UseSerialGC -XX:MetaspaceSize=256m"

  /**
   * A short run on few cores spends more time in the C2 compiler than C2's code saves. With C1
   * alone, the code cache shrinks to 48 MiB by default, which is too small for Spark.
   */
  val C1Only = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m"

  /** For a process that should start fast, and that runs for a minute or two. */
  val Quick = s"$Assertions $C1Only $CheapGc"
}
