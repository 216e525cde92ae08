FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY internal internal
COPY pkg pkg
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath \
    -ldflags "-s -w -X github.com/bursar/bursar/internal/cli.version=${VERSION}" \
    -o /bursar ./cmd/bursar

# The binary holds its time zones, vocabularies and console. It needs only the roots that sign providers' certificates.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /bursar /usr/local/bin/bursar
# Numeric, so that Kubernetes can check runAsNonRoot.
USER 65532:65532
ENV BURSAR_LISTEN=0.0.0.0:8080
EXPOSE 8080
HEALTHCHECK --interval=5s --timeout=10s --start-period=30s CMD ["bursar", "health"]
ENTRYPOINT ["bursar"]
CMD ["serve"]
