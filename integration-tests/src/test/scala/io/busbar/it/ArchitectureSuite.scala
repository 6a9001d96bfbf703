package io.busbar.it

import com.tngtech.archunit.core.importer.ClassFileImporter
import com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses
import com.tngtech.archunit.library.Architectures.layeredArchitecture
import org.scalatest.funsuite.AnyFunSuite

class ArchitectureSuite extends AnyFunSuite {
  private lazy val jar = new ClassFileImporter()
    .importJar(new java.util.jar.JarFile(Build.installation(Build.home).jar.toFile))

  test("dependencies point one way") {
    layeredArchitecture()
      .consideringOnlyDependenciesInLayers()
      .layer("memory")
      .definedBy("io.busbar.memory..")
      .layer("transport")
      .definedBy("io.busbar.transport..")
      .layer("plugin")
      .definedBy("io.busbar", "io.busbar.plugin..")
      .layer("shuffle")
      .definedBy("io.busbar.shuffle..")
      .layer("collectives")
      .definedBy("io.busbar.collectives", "io.busbar.collectives.internal..")
      .layer("barrier")
      .definedBy("io.busbar.collectives.spark..")
      .layer("ml")
      .definedBy("io.busbar.ml..", "busbar.ml..")
      .whereLayer("transport")
      .mayOnlyBeAccessedByLayers("plugin", "shuffle", "collectives", "barrier", "ml")
      .whereLayer("plugin")
      .mayOnlyBeAccessedByLayers("shuffle", "barrier", "ml")
      .whereLayer("collectives")
      .mayOnlyBeAccessedByLayers("barrier", "ml")
      .whereLayer("shuffle")
      .mayNotBeAccessedByAnyLayer()
      .whereLayer("barrier")
      .mayOnlyBeAccessedByLayers("ml")
      .whereLayer("ml")
      .mayNotBeAccessedByAnyLayer()
      .check(jar)
  }

  test("memory, the transport's core and the collectives' engine do not know Spark") {
    noClasses()
      .that()
      .resideInAnyPackage(
        "io.busbar.memory..",
        "io.busbar.transport.internal",
        "io.busbar.transport.internal.ucx",
        "io.busbar.collectives",
        "io.busbar.collectives.internal.."
      )
      .should()
      .dependOnClassesThat()
      .resideInAnyPackage("org.apache.spark..", "scala..")
      .check(jar)
  }
}
