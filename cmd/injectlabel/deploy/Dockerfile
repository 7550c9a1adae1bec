# UNTESTED: no Docker engine was at hand to build this file.
#
# From the top of a checkout:
#   docker build -f cmd/injectlabel/deploy/Dockerfile -t injectlabel .
#   docker run -p 127.0.0.1:8000:8000 injectlabel
#   docker run -u "$(id -u)" -v "$PWD:/data" injectlabel label items.jsonl -o labels.parquet
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath \
    -ldflags "-s -w -X github.com/injectdetx/injectlabel/cmd/internal/cli.Version=${VERSION}" \
    -o /out/ ./cmd/injectlabel ./cmd/injectlabel-cluster

FROM alpine:3
# A Hugging Face Space runs as user 1000.
RUN adduser -D -u 1000 injectlabel && mkdir /data && chown injectlabel /data
COPY --from=build /out/ /usr/local/bin/
USER 1000
WORKDIR /data
# OpenEnv's launcher expects port 8000.
EXPOSE 8000
ENTRYPOINT ["injectlabel"]
CMD ["triage", "serve", "--addr", "0.0.0.0:8000"]
