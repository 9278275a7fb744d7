<?xml version="1.0" encoding="UTF-8"?>
<!-- What `compile-scala` needs for one Scala: its compiler, and the oldest Spark line that we support. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>dev.tungsten</groupId>
  <artifactId>tungsten-scala-classpath</artifactId>
  <version>0</version>

  <dependencies>
    <dependency><groupId>org.scala-lang</groupId><artifactId>scala-compiler</artifactId><version>${scala}</version></dependency>
    <dependency><groupId>org.scala-lang</groupId><artifactId>scala-library</artifactId><version>${scala}</version></dependency>
    <dependency><groupId>org.scala-lang</groupId><artifactId>scala-reflect</artifactId><version>${scala}</version></dependency>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-sql_${line}</artifactId>
      <version>3.5.10</version>
      <exclusions>
        <exclusion><groupId>org.apache.arrow</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>org.apache.hadoop</groupId><artifactId>hadoop-client-runtime</artifactId></exclusion>
        <exclusion><groupId>org.rocksdb</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
  </dependencies>
</project>
