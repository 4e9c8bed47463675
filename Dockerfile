FROM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -tags grpcnotrace -trimpath -ldflags="-s -w" -o /worldtree ./cmd/worldtree

FROM alpine:3.22
RUN adduser -D -u 10001 -h /var/lib/worldtree worldtree
COPY --from=build /worldtree /usr/local/bin/worldtree
USER 10001:10001
WORKDIR /var/lib/worldtree
EXPOSE 7400
ENTRYPOINT ["worldtree"]
CMD ["serve", "--config", "/etc/worldtree/worldtree.yaml", "--listen", "0.0.0.0:7400"]
