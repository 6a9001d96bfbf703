<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.busbar</groupId>
    <artifactId>busbar-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>busbar-collectives</artifactId>
  <description>The communicator, its algorithms, and the engine that runs their schedules.</description>

  <dependencies>
    <dependency>
      <groupId>io.busbar</groupId>
      <artifactId>busbar-transport</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>ai.rapids</groupId>
      <artifactId>cudf</artifactId>
      <classifier>cuda13</classifier>
      <optional>true</optional>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-api</artifactId>
      <version>2.0.17</version>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <!-- Only for the tests, which also run on the transport's Netty link. -->
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-core_2.13</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>io.busbar</groupId>
      <artifactId>busbar-transport</artifactId>
      <version>${project.version}</version>
      <scope>test</scope>
      <classifier>tests</classifier>
    </dependency>
    <dependency>
      <groupId>io.busbar</groupId>
      <artifactId>busbar-gpu-memory</artifactId>
      <version>${project.version}</version>
      <scope>test</scope>
      <classifier>tests</classifier>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <executions>
          <execution>
            <goals>
              <goal>test-jar</goal>
            </goals>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
