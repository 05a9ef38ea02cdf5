FROM rust:1.95-slim-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/target/release/hookledger /usr/local/bin/
COPY LICENSE /usr/share/doc/hookledger/
USER 10001:10001
# Mount the configuration here; config/compose.toml is an example.
ENV HOOKLEDGER_CONFIG=/etc/hookledger/hookledger.toml
EXPOSE 8080 8081
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s CMD ["hookledger", "health"]
# Draining takes up to 15 s, and Docker waits only 10: run with --stop-timeout 20.
STOPSIGNAL SIGTERM
ENTRYPOINT ["hookledger"]
CMD ["serve"]
