# From the repository root: docker build -f cronjob/Dockerfile -t dovetail:0.1.0 .
# Compiling the EC2 SDK takes about 8 GB of memory.

FROM rust:1.95-slim-trixie AS build
# HiGHS is C++ built from source, and its bindings are generated with libclang.
RUN apt-get update \
    && apt-get install -y --no-install-recommends cmake g++ libclang-dev make \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /build
COPY . .
RUN cargo build --release --locked

# The same Debian release as above, because the binary links its glibc and libstdc++.
FROM debian:trixie-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates libstdc++6 \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /build/target/release/dovetail /usr/local/bin/dovetail
# Numeric, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/dovetail"]
