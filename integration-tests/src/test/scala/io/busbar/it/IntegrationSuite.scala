package io.busbar.it

import org.scalactic.source.Position
import org.scalatest.funsuite.AnyFunSuite
import org.scalatest.matchers.should.Matchers
import org.scalatest.{BeforeAndAfterAll, Tag}

/**
 * The base of Busbar's own suites. A test whose [[Needs]] are not met is reported as ignored, with
 * what is missing in its name.
 *
 * {{{
 * test("the tab shows fallbacks", Needs.command("chromium")) { ... }
 * }}}
 */
abstract class IntegrationSuite extends AnyFunSuite with Matchers with BeforeAndAfterAll {

  /**
   * What every test of the suite needs. Tests are registered while the suite is being constructed,
   * so an override must be a method that reads no field of its class's body.
   */
  def needs: Seq[Need] = Nil

  override protected def test(name: String, tags: Tag*)(
      body: => Any
  )(implicit position: Position): Unit =
    Needs.skippedName(name, needs ++ tags.collect { case need: Need => need }) match {
      case Some(skipped) => ignore(skipped)(body)
      case None          => super.test(name, tags: _*)(body)
    }
}

/** A suite that runs only under `bin/busbar test --slow`. */
trait Slow extends IntegrationSuite {
  override def needs: Seq[Need] = Needs.SlowFlag +: super.needs
}
