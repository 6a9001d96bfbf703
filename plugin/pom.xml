<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.busbar</groupId>
    <artifactId>busbar-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>busbar-plugin</artifactId>
  <description>The Spark plugin: settings, the executor's runtime and the peer directory.</description>

  <dependencies>
    <dependency>
      <groupId>io.busbar</groupId>
      <artifactId>busbar-transport</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-core_2.13</artifactId>
    </dependency>
    <dependency>
      <groupId>io.busbar</groupId>
      <artifactId>busbar-gpu-memory</artifactId>
      <version>${project.version}</version>
      <scope>test</scope>
      <classifier>tests</classifier>
    </dependency>
  </dependencies>
</project>
