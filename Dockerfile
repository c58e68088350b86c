# docker build --build-arg VERSION="$(scripts/dist.sh version)" -t epochwatch:0.1.0 .
FROM --platform=$BUILDPLATFORM golang:1.26.8-alpine AS build
WORKDIR /src
COPY . .
ARG TARGETOS TARGETARCH
ARG VERSION=0.1.0
# The cache mounts spare downloading the modules that only tests use.
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
    -ldflags "-s -w -X github.com/prometheus/common/version.Version=$VERSION" \
    -o /epochwatch ./cmd/epochwatch && mkdir /state

# Alpine brings the public certificate authorities, and wget for health checks.
FROM alpine:3.22.2
COPY --from=build /epochwatch /usr/bin/epochwatch
COPY LICENSE /usr/share/doc/epochwatch/LICENSE
# A new volume takes its owner from this folder.
COPY --from=build --chown=65534:65534 /state /var/lib/epochwatch
ENV XDG_STATE_HOME=/var/lib
VOLUME /var/lib/epochwatch
# A number, so that Kubernetes can verify runAsNonRoot.
USER 65534:65534
EXPOSE 9308
ENTRYPOINT ["/usr/bin/epochwatch"]
