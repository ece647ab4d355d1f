FROM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
COPY sdk/go.* sdk/
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /doorstep .

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /doorstep /usr/local/bin/doorstep
USER 65532:65532
ENV DOORSTEP_LISTEN=0.0.0.0:8080
EXPOSE 8080
HEALTHCHECK --interval=10s --start-period=30s CMD ["doorstep", "healthcheck"]
ENTRYPOINT ["doorstep"]
CMD ["serve"]
