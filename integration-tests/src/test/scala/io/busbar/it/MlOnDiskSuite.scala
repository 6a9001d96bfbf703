package io.busbar.it

import io.busbar.it.jobs.MlFaultJobs

/** Fits in executors that have too little memory to cache their input. */
class MlOnDiskSuite extends TreesAndAls with Slow {
  override def settings = super.settings ++ Seq(
    "spark.memory.fraction=0.01",
    "spark.io.encryption.enabled=true",
    "spark.serializer=org.apache.spark.serializer.KryoSerializer"
  )

  test("blocks that do not fit in memory are read from disk") {
    value(MlFaultJobs.BLOCKS_ON_DISK).toLong should be >= 60L
    sameAsMllib(s"large $Logistic maxIter=4")
  }

  test("trees and ALS work from disk, and factors go only where they are needed") {
    treesAsMllib(s"long-table $Forest numTrees=8 maxDepth=4")
    treesAsMllib(s"long-table $NumberBoosted $Target maxIter=3 maxDepth=3")
    executorLogs should include("keeps some of its working data on disk")
    factorsAsMllib("many-ratings rank=16 maxIter=2 implicitPrefs=true")
    executorLogs should include("Users' factors are fetched")
  }
}
