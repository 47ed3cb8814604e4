<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>okm</groupId>
  <artifactId>owlapi-harness</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <!-- Protégé 5.6 is built on the 4.5 line. -->
    <dependency>
      <groupId>net.sourceforge.owlapi</groupId>
      <artifactId>owlapi-distribution</artifactId>
      <version>4.5.29</version>
    </dependency>
  </dependencies>
</project>
