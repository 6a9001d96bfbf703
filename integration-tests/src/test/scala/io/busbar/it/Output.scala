package io.busbar.it

import java.time.Duration

import io.busbar.tools.launch.ChildProcess

object Output {

  /** Returns all that a process prints. */
  def of(child: ChildProcess): Seq[String] =
    Iterator
      .continually(child.readLine(Duration.ofMinutes(10)))
      .takeWhile(_.isPresent)
      .map(_.get)
      .toSeq
}
