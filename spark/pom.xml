<?xml version="1.0" encoding="UTF-8"?>
<!-- Build it with `make jar`, which puts the native library in target/native first. `make dist` ships this file with the jar. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>dev.tungsten</groupId>
  <artifactId>tungsten-spark</artifactId>
  <!-- It must equal the version in native/Cargo.toml, or the library is refused. -->
  <version>0.1.0</version>

  <name>Tungsten for Spark</name>
  <description>A native shuffle and SQL operators for Apache Spark 3.5 and 4.x</description>
  <licenses>
    <license><name>MIT</name><comments>Either licence, at your choice</comments></license>
    <license><name>Apache-2.0</name></license>
  </licenses>

  <properties>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <!-- `make dist` builds in a folder of its own. -->
    <tungsten.output>${project.basedir}/target</tungsten.output>
  </properties>

  <dependencies>
    <!-- The oldest Spark that we support. SparkVersions finds the rest at run time. -->
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-sql_2.12</artifactId>
      <version>3.5.10</version>
      <scope>provided</scope>
      <exclusions>
        <exclusion><groupId>org.apache.arrow</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>org.apache.hadoop</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>org.apache.orc</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>org.apache.parquet</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>org.rocksdb</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
  </dependencies>

  <build>
    <directory>${tungsten.output}</directory>
    <finalName>tungsten-spark</finalName>
    <resources>
      <resource>
        <directory>src/main/resources</directory>
        <filtering>true</filtering>
      </resource>
      <resource>
        <directory>${tungsten.output}/native</directory>
        <targetPath>dev/tungsten/spark</targetPath>
      </resource>
      <resource>
        <directory>${tungsten.output}/licences</directory>
        <targetPath>META-INF</targetPath>
      </resource>
    </resources>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.13.0</version>
        <configuration>
          <compileSourceRoots>
            <root>${project.basedir}/src/main/java</root>
            <root>${project.basedir}/src/stubs/java</root>
          </compileSourceRoots>
          <release>8</release>
          <proc>none</proc>
          <compilerArgs>
            <!-- Newer compilers warn of release 8, which Spark 3.5 still runs on. -->
            <arg>-Xlint:all,-options,-path</arg>
            <arg>-Werror</arg>
          </compilerArgs>
        </configuration>
      </plugin>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>exec-maven-plugin</artifactId>
        <version>3.5.0</version>
        <executions>
          <execution>
            <phase>process-classes</phase>
            <goals><goal>exec</goal></goals>
            <configuration>
              <executable>${project.basedir}/tools/compile-scala</executable>
              <arguments><argument>${project.build.directory}</argument></arguments>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <!-- `make lint` checks the layout of all Java and Scala, and `make format` writes it. -->
      <plugin>
        <groupId>com.diffplug.spotless</groupId>
        <artifactId>spotless-maven-plugin</artifactId>
        <version>3.11.0</version>
        <configuration>
          <baseDir>${project.basedir}/..</baseDir>
          <java>
            <includes>
              <include>spark/src/**/*.java</include>
              <include>spark/tests/**/*.java</include>
              <include>spark/tools/*.java</include>
              <include>benches/**/*.java</include>
            </includes>
            <palantirJavaFormat><version>2.103.0</version></palantirJavaFormat>
          </java>
          <scala>
            <includes><include>spark/src/**/*.scala</include></includes>
            <scalafmt><version>3.8.1</version><file>${project.basedir}/.scalafmt.conf</file></scalafmt>
          </scala>
        </configuration>
      </plugin>
      <plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.1</version></plugin>
      <plugin><artifactId>maven-surefire-plugin</artifactId><version>3.2.5</version></plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <version>3.4.1</version>
        <configuration>
          <!-- The stubs must not hide Spark's real classes. -->
          <excludes><exclude>org/apache/spark/sql/execution/**</exclude></excludes>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
