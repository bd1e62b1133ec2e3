# podman build -t cuboidfs .
# BASE is Debian 12, Ubuntu 24.04 or later; for builds on Spark, with spark-submit on its PATH.
ARG BASE=debian:12-slim

FROM ${BASE} AS build
USER root
RUN apt-get update && apt-get install -y --no-install-recommends make libc6-dev ca-certificates
WORKDIR /source
COPY . .
RUN make deb

FROM ${BASE}
USER root
COPY --from=build /source/build/cuboidfs_*.deb /tmp/
RUN apt-get update && apt-get install -y --no-install-recommends /tmp/cuboidfs_*.deb ca-certificates git \
    && rm -rf /tmp/cuboidfs_*.deb /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /tmp cuboidfs \
    && install -d -o cuboidfs -g cuboidfs /workspace /state
USER 10001:10001
EXPOSE 5433 7070
ENTRYPOINT ["cuboidfs"]
CMD ["serve", "-o", "state=/state,postgres=0.0.0.0:5433,http=0.0.0.0:7070,tls_cert=/tls/tls.crt,tls_key=/tls/tls.key", "/workspace"]
