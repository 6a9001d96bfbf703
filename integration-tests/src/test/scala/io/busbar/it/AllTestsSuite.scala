package io.busbar.it

import java.lang.reflect.Modifier
import java.util.concurrent.{ConcurrentLinkedQueue, FutureTask}

import scala.jdk.CollectionConverters._
import scala.util.DynamicVariable

import org.scalatest.events.Event
import org.scalatest.{Args, DoNotDiscover, FailedStatus, Status, SucceededStatus, Suite, Suites}

/**
 * Runs every suite of this package, two at a time.
 *
 * A suite often leaves cores idle: it waits for a timeout, or a driver starts or plans on one
 * thread. So a second thread runs the [[Background]] suites meanwhile, with their processes at a
 * lower priority. The other suites run one after another, because they have short timeouts, or
 * create network namespaces or a `SparkContext` for this JVM. When they are done, their thread
 * takes background suites too. Under `--slow`, which has large heaps, there is only one thread.
 */
@DoNotDiscover
class AllTestsSuite extends Suite {

  /** Suites without Spark come first, so that they run while the [[ClassArchive]] is recorded. */
  override val nestedSuites: IndexedSeq[Suite] =
    AllTestsSuite.discover().sortBy(suite => (suite.isInstanceOf[SparkSuite], suite.suiteName))

  override protected def runNestedSuites(args: Args): Status = {
    val (background, foreground) = nestedSuites.partition(_.isInstanceOf[Background] && !Build.slow)
    val queue = new ConcurrentLinkedQueue(background.asJava)
    def queued = Iterator.continually(queue.poll()).takeWhile(_ != null)
    def failures(suites: Iterator[Suite]) = suites.count(!succeeds(_, args))

    val second = new FutureTask[Int](() => Background.within(failures(queued)))
    new Thread(second, "background suites").start()
    val failed = failures(foreground.iterator ++ queued) + second.get()
    if (failed == 0) SucceededStatus else FailedStatus
  }

  /** Holds a suite's events back until it ends, so that two suites' reports do not interleave. */
  private def succeeds(suite: Suite, args: Args): Boolean = {
    val events = new ConcurrentLinkedQueue[Event]
    val own = args.copy(
      reporter = event => if (Build.slow) args.reporter(event) else events.add(event),
      tracker = args.tracker.nextTracker()
    )
    try new Suites(suite).run(None, own).succeeds()
    finally synchronized(events.forEach(args.reporter(_)))
  }
}

private object AllTestsSuite {

  /** Returns an instance of each top-level class here that ScalaTest's discovery would run. */
  def discover(): IndexedSeq[Suite] = {
    val self = classOf[AllTestsSuite]
    val files = Build.jarOf(self).resolve(self.getPackageName.replace('.', '/')).toFile.list
    files.toIndexedSeq
      .filter(_.matches("\\w+\\.class"))
      .map(file => s"${self.getPackageName}.${file.stripSuffix(".class")}")
      .map(Class.forName(_, false, self.getClassLoader))
      .filter(found => classOf[Suite].isAssignableFrom(found) && found != self)
      .filterNot(found => Modifier.isAbstract(found.getModifiers))
      .map(_.asSubclass(classOf[Suite]).getConstructor().newInstance())
  }
}

/**
 * Marks a suite that [[AllTestsSuite]] may run beside another. It must have no timeout that a busy
 * machine could reach, create no network namespace, and do its work in child processes.
 */
trait Background extends Suite

object Background {
  private val active = new DynamicVariable(false)

  private[it] def within[T](body: => T): T = active.withValue(true)(body)

  /** The words to put before a command that this thread starts. */
  def launcher: Seq[String] = if (active.value) Seq("nice", "-n", "5") else Nil

  /**
   * The settings for an application that this thread starts. A local cluster's executors work in a
   * folder of Spark's home that is named after the application's id, which by default is the same
   * for two applications that start in the same second.
   */
  def settings: Seq[String] =
    if (active.value) Seq("spark.deploy.appIdPattern=app-%s-1%04d") else Nil
}
