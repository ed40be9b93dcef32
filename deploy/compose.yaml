# The whole system on one machine, reachable only from that machine. See docs/deployment.md.
name: listing-tagger

x-tagger: &tagger
  build: {context: .., dockerfile: deploy/Dockerfile}
  environment: &environment
    LISTING_TAGGER_BOOTSTRAP_SERVERS: kafka:19092
    LISTING_TAGGER_METRICS_HOST: 0.0.0.0
    LISTING_TAGGER_METRICS_PORT: "9400"
  volumes: [models:/models]
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    kafka: {condition: service_healthy}

x-long-running: &long-running
  <<: *tagger
  restart: unless-stopped
  stop_grace_period: 60s
  healthcheck:
    test: [CMD, python3, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:9400/readyz')"]
    start_period: 2m

services:
  worker:
    <<: *long-running
    command: [run]
    volumes: ["models:/models:ro"]
    deploy: {replicas: 2}

  retrainer:
    <<: *long-running
    command: [retrainer]

  # The HTTP API: LISTING_TAGGER_TOKEN=… docker compose --profile api up
  api:
    <<: *long-running
    profiles: [api]
    command: [serve, --host=0.0.0.0, --port=8080]
    environment:
      <<: *environment
      LISTING_TAGGER_TOKEN:
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["models:/models:ro"]
    depends_on: {}

  # For one-off commands: docker compose run --rm cli models list
  cli:
    <<: *tagger
    profiles: [cli]

  kafka:
    image: apache/kafka:4.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: [kafka:/var/lib/kafka/data]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,INSIDE://:19092,CONTROLLER://:19093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INSIDE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:19093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      # The defaults for these internal topics need three brokers.
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 15s
      start_period: 1m

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro", prometheus:/prometheus]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
    # Viewing needs no login, and there is no account, so there is no default password.
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"

volumes:
  kafka:
  models:
  prometheus:
