# A small image with fumehood and git, and no root. Add your agent on top.
# BASE_IMAGE must have git, or else apk or apt-get to install it with.
ARG GO_IMAGE=golang:1.26
ARG BASE_IMAGE=debian:stable-slim

FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=
RUN CGO_ENABLED=0 go build -trimpath -buildvcs=false -o /fumehood \
    -ldflags="-s -w -X github.com/fumehood/fumehood/internal/cli.version=${VERSION}" .

FROM ${BASE_IMAGE}
RUN set -e; \
    if command -v git; then :; \
    elif command -v apk; then apk add --no-cache bash ca-certificates git; \
    else \
      apt-get update; \
      apt-get install -y --no-install-recommends ca-certificates git; \
      rm -rf /var/lib/apt/lists/*; \
    fi
# 1001 is the user of GitHub's runners, who owns a mounted checkout.
RUN set -e; \
    echo 'fumehood:x:1001:1001::/home/fumehood:/bin/sh' >>/etc/passwd; \
    echo 'fumehood:x:1001:' >>/etc/group; \
    mkdir -p /home/fumehood /workspace; \
    chown 1001:1001 /home/fumehood /workspace
COPY --from=build /fumehood /usr/local/bin/fumehood
LABEL org.opencontainers.image.source="https://github.com/fumehood/fumehood" \
      org.opencontainers.image.licenses="MIT"
USER 1001:1001
ENV HOME=/home/fumehood
WORKDIR /workspace
ENTRYPOINT ["fumehood"]
CMD ["help"]
