# From the repository's root:
#   docker build -f deploy/container/Dockerfile --target edge  -t weldloop-edge .
#   docker build -f deploy/container/Dockerfile --target cloud -t weldloop .
#   docker build -f deploy/container/Dockerfile --target cuda  -t weldloop-cuda --build-context libtorch=DIR .
FROM debian:12-slim AS toolchain
COPY --from=mambaorg/micromamba:2 /bin/micromamba /usr/local/bin/
COPY deploy/toolchain.sh /
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && /toolchain.sh

FROM toolchain AS edge-build
COPY . /source
RUN /source/run package edge

FROM toolchain AS cloud-build
COPY . /source
RUN /source/run package

FROM debian:12-slim AS edge
RUN --mount=from=edge-build,source=/source/build/edge-only/packages,target=/packages \
    useradd --system --user-group --uid 900 weldloop-edge \
    && apt-get update && apt-get install -y --no-install-recommends ca-certificates /packages/weldloop-edge_*.deb \
    && rm -r /var/lib/apt/lists/*
USER 900
VOLUME /var/lib/weldloop-edge
ENTRYPOINT ["weldloop-edge"]

FROM debian:12-slim AS cloud
RUN --mount=from=cloud-build,source=/source/build/packages,target=/packages \
    useradd --system --user-group --uid 901 weldloop \
    && apt-get update && apt-get install -y --no-install-recommends ca-certificates /packages/weldloop*.deb \
    && rm -r /var/lib/apt/lists/*
USER 901
ENV WELDLOOP_SERVER_DATA=/var/lib/weldloop WELDLOOP_TRAINER_DATA=/var/lib/weldloop \
    WELDLOOP_CREDENTIALS=/var/lib/weldloop/operator.json WELDLOOP_SERVER_LISTEN=0.0.0.0:8443 WELDLOOP_LOG=json
VOLUME /var/lib/weldloop
EXPOSE 8443
CMD ["weldloop-server"]

# The context "libtorch" is an unpacked CUDA build of libtorch 2.x.
FROM cloud-build AS cuda-build
COPY --from=libtorch . /opt/libtorch
RUN cmake -S /source -B /build -G Ninja -DCMAKE_PREFIX_PATH=/opt/libtorch \
    && cmake --build /build --target weldloop-trainer

FROM cloud AS cuda
COPY --from=libtorch lib /opt/libtorch/lib
COPY --from=cuda-build /build/bin/weldloop-trainer /usr/bin/
ENV WELDLOOP_TRAINER_DEVICE=cuda NVIDIA_DRIVER_CAPABILITIES=compute,utility
CMD ["weldloop-trainer"]
