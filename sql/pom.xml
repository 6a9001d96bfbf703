<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.busbar</groupId>
    <artifactId>busbar-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>busbar-sql</artifactId>
  <description>Planner rules that send fewer rows through a shuffle, and do less around it.</description>

  <dependencies>
    <dependency>
      <groupId>io.busbar</groupId>
      <artifactId>busbar-plugin</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-core_2.13</artifactId>
    </dependency>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-sql_2.13</artifactId>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <!-- Spark's signatures have scala.collection.Seq on Scala 2.12, and immutable.Seq on 2.13. So the
             planner packages, the only ones that use Seq, get a second copy with those names replaced. -->
        <artifactId>maven-shade-plugin</artifactId>
        <executions>
          <execution>
            <goals>
              <goal>shade</goal>
            </goals>
            <configuration>
              <shadedArtifactAttached>true</shadedArtifactAttached>
              <shadedClassifierName>scala212</shadedClassifierName>
              <createDependencyReducedPom>false</createDependencyReducedPom>
              <artifactSet>
                <includes>
                  <include>io.busbar:busbar-sql</include>
                </includes>
              </artifactSet>
              <filters>
                <filter>
                  <artifact>*:*</artifact>
                  <includes>
                    <include>io/busbar/sql/internal/planner/**</include>
                  </includes>
                </filter>
              </filters>
              <relocations>
                <relocation>
                  <pattern>io.busbar.sql.internal.planner</pattern>
                  <shadedPattern>io.busbar.sql.internal.scala212</shadedPattern>
                </relocation>
                <relocation>
                  <pattern>scala.collection.immutable.Seq</pattern>
                  <shadedPattern>scala.collection.Seq</shadedPattern>
                </relocation>
                <relocation>
                  <pattern>scala.collection.immutable.IndexedSeq</pattern>
                  <shadedPattern>scala.collection.IndexedSeq</shadedPattern>
                </relocation>
              </relocations>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
