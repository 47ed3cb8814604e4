# okm, with the Java and the Fuseki that `okm fuseki` needs. See docs/reference/fuseki.md.

FROM maven:3-eclipse-temurin-21 AS fuseki
WORKDIR /fuseki
COPY fuseki/pom.xml .
RUN mvn --batch-mode --quiet --strict-checksums dependency:copy

FROM python:3.13-slim-trixie
RUN apt-get update \
    && apt-get install --yes --no-install-recommends openjdk-21-jre-headless \
    && rm -rf /var/lib/apt/lists/*
COPY --from=fuseki /fuseki/target/dependency /opt/fuseki
# Such as "[media]", whose wheels hold GPL codecs.
ARG EXTRAS=""
COPY . /source
RUN pip install --no-cache-dir "/source${EXTRAS}" \
    && rm -rf /source \
    && useradd --create-home --uid 1000 okm \
    && install --directory --owner okm --mode 700 /data
ENV FUSEKI_HOME=/opt/fuseki OKM_DATA=/data
USER 1000
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["okm"]
CMD ["serve", "--host", "0.0.0.0"]
