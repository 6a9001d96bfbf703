<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.busbar</groupId>
    <artifactId>busbar-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>busbar-spark-collectives</artifactId>
  <description>Runs ranks as Spark's tasks: barrier stages, gangs, treeAggregate and Python's workers.</description>

  <dependencies>
    <dependency>
      <groupId>io.busbar</groupId>
      <artifactId>busbar-collectives</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>io.busbar</groupId>
      <artifactId>busbar-plugin</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-core_2.13</artifactId>
    </dependency>
  </dependencies>
</project>
