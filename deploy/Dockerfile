# From the repository's root: docker build -f deploy/Dockerfile -t listing-tagger .
FROM python:3.11-slim-bookworm AS base
# LightGBM, which the retrainer uses, links to OpenMP.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*

FROM base AS build
COPY . /source
RUN sh /source/deploy/image/install.sh /opt/listing-tagger

FROM base
RUN useradd --uid 10001 --home-dir /tmp --no-create-home tagger \
    && install -d -o tagger /models
COPY --from=build /opt/listing-tagger /opt/listing-tagger
ENV HOME=/tmp LISTING_TAGGER_MODELS=/models LISTING_TAGGER_LOG_FORMAT=json
USER 10001
ENTRYPOINT ["/opt/listing-tagger/bin/start"]
CMD ["run"]
