<?xml version="1.0" encoding="UTF-8"?>
<!-- Only fetches what the tests need beside a Spark home. `run` compiles them against each version. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>dev.tungsten</groupId>
  <artifactId>tungsten-spark-tests</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <profiles>
    <profile>
      <id>junit</id>
      <dependencies>
        <dependency>
          <groupId>junit</groupId>
          <artifactId>junit</artifactId>
          <version>4.13.2</version>
        </dependency>
      </dependencies>
    </profile>
    <profile>
      <id>suite</id>
      <dependencies>
        <dependency>
          <groupId>org.apache.spark</groupId>
          <artifactId>spark-core_${scala}</artifactId>
          <version>${suite}</version>
          <classifier>tests</classifier>
          <exclusions>
            <exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion>
          </exclusions>
        </dependency>
        <dependency>
          <groupId>org.scalatest</groupId>
          <artifactId>scalatest_${scala}</artifactId>
          <version>${scalatest}</version>
          <exclusions>
            <exclusion><groupId>org.scala-lang</groupId><artifactId>*</artifactId></exclusion>
            <exclusion><groupId>org.scala-lang.modules</groupId><artifactId>*</artifactId></exclusion>
          </exclusions>
        </dependency>
      </dependencies>
    </profile>
  </profiles>

  <build>
    <plugins>
      <plugin><artifactId>maven-dependency-plugin</artifactId><version>3.8.1</version></plugin>
    </plugins>
  </build>
</project>
