<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.busbar</groupId>
    <artifactId>busbar-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>busbar-gpu-memory</artifactId>
  <description>Buffers in host, pinned and device memory; pools; CUDA; element-wise reduction.</description>

  <build>
    <plugins>
      <plugin>
        <!-- JNA goes where only NativeCode's class loader looks. -->
        <artifactId>maven-dependency-plugin</artifactId>
        <executions>
          <execution>
            <phase>generate-resources</phase>
            <goals>
              <goal>unpack</goal>
            </goals>
            <configuration>
              <artifactItems>
                <artifactItem>
                  <groupId>net.java.dev.jna</groupId>
                  <artifactId>jna</artifactId>
                  <version>5.19.1</version>
                  <!-- Here, not beside outputDirectory: there, every build unpacks again, and recompiles all modules. -->
                  <includes>com/sun/jna/*.class,com/sun/jna/internal/,com/sun/jna/ptr/,com/sun/jna/win32/,com/sun/jna/linux-x86-64/,com/sun/jna/linux-aarch64/,com/sun/jna/linux-ppc64le/,META-INF/LICENSE,META-INF/AL2.0</includes>
                </artifactItem>
              </artifactItems>
              <outputDirectory>${project.build.outputDirectory}/META-INF/busbar-jna</outputDirectory>
            </configuration>
          </execution>
        </executions>
      </plugin>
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
