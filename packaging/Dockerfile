# From the root of the checkout: docker build -f packaging/Dockerfile -t redotap .
FROM debian:12-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates curl make unzip
# Instant Client comes under Oracle's own licence. Name another zip for another release or for ARM.
ARG INSTANT_CLIENT_URL=https://download.oracle.com/otn_software/linux/instantclient/instantclient-basic-linuxx64.zip
RUN curl -fsSL -o /tmp/client.zip "$INSTANT_CLIENT_URL" \
    && unzip -q /tmp/client.zip -d /tmp/client \
    && mv /tmp/client/instantclient_* /opt/instantclient
WORKDIR /src
COPY . .
RUN make package

FROM debian:12-slim
COPY --from=build /opt/instantclient /opt/instantclient
COPY --from=build /src/build/redotap_*.deb /tmp/
RUN apt-get update \
    && apt-get install -y --no-install-recommends /tmp/redotap_*.deb ca-certificates libaio1 \
    && rm -r /tmp/redotap_*.deb /var/lib/apt/lists/* \
    && echo /opt/instantclient >/etc/ld.so.conf.d/instantclient.conf && ldconfig \
    && useradd --uid 10001 --home-dir /var/lib/redotap --create-home redotap
USER 10001
WORKDIR /var/lib/redotap
VOLUME /var/lib/redotap
ENTRYPOINT ["redotap"]
CMD ["run", "-c", "/etc/redotap/redotap.properties"]
