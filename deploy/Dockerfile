# From the repository's root: docker build --file deploy/Dockerfile --tag leasehold:0.1.0 .
ARG BUILD_IMAGE=docker.io/library/rust:1.95-bookworm
ARG RUNTIME_IMAGE=gcr.io/distroless/cc-debian12:nonroot
# An image that already holds /out/leasehold and an empty /out/data skips the compile.
ARG BINARY_IMAGE=build

FROM ${BUILD_IMAGE} AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --bin leasehold \
    && mkdir -p /out/data \
    && cp target/release/leasehold /out/

FROM ${BINARY_IMAGE} AS binary

FROM ${RUNTIME_IMAGE}
COPY --from=binary /out/leasehold /usr/local/bin/leasehold
COPY --from=binary --chown=65532:65532 /out/data /data
ENV PATH=/usr/local/bin LEASEHOLD_DATA_DIR=/data/server
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/leasehold"]
