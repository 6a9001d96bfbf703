package io.busbar.it

import org.scalatest.{Canceled, Outcome, TestSuite, TestSuiteMixin}

/** A suite that runs only under `bin/busbar test --slow`. */
trait Slow extends TestSuiteMixin { this: TestSuite =>
  abstract override def withFixture(test: NoArgTest): Outcome =
    if (Build.slow) super.withFixture(test) else Canceled("slow")
}
