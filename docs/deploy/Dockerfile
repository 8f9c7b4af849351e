# The notebook server. Build it from the repository's root:
#   docker build -f docs/deploy/Dockerfile -t ethogram-notebook .
FROM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w" -o /ethogram ./cmd/ethogram

FROM alpine:3.22
RUN adduser -D -H -u 10001 notebook && install -d -o notebook -g notebook /data /cache
COPY --from=build /ethogram /usr/local/bin/ethogram
USER 10001:10001
# On this address the server refuses to start without EBONY_TOKEN or --tokens.
ENV HOST=0.0.0.0 PORT=35834 EBONY_ENRICHING_DIR=/data XDG_CACHE_HOME=/cache
VOLUME /data
EXPOSE 35834
HEALTHCHECK CMD wget -q -O /dev/null "http://127.0.0.1:$PORT/health" || exit 1
ENTRYPOINT ["ethogram", "notebook", "serve"]
