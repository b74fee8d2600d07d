# One host: the portal with HTTPS, PostgreSQL and, in the profile `kafka`, one Apache Kafka broker.
# Settings go in .env beside this file. docs/operators/installing.md has the steps.
name: agent-portal

x-logging: &rotated
  driver: json-file
  options: {max-size: 20m, max-file: "5"}

services:
  portal:
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: [serve, --https, --host, 0.0.0.0]
    env_file: .env
    environment:
      PORTAL_DATABASE_URL: postgresql://portal:${POSTGRES_PASSWORD:?set it in .env}@postgres/portal
      PORTAL_SECRET_KEY: ${PORTAL_SECRET_KEY:?set it in .env}
      PORTAL_BASE_URL: ${PORTAL_BASE_URL:?set it in .env to the address that SMS links will carry}
      PORTAL_BACKUP_DIR: ${PORTAL_BACKUP_DIR:-/data/backups}
    init: true
    restart: unless-stopped
    stop_grace_period: 30s
    logging: *rotated
    # IPv4 only: through Docker's proxy, all IPv6 visitors would share one address and its limits.
    ports: ["0.0.0.0:80:80", "0.0.0.0:443:443"]
    volumes: ["portal:/data"]
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:18
    restart: unless-stopped
    logging: *rotated
    # Its ERROR lines would quote phones.
    command: [postgres, -c, log_min_messages=log, -c, log_min_error_statement=panic]
    environment:
      POSTGRES_USER: portal
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql"]  # not .../data, since version 18
    healthcheck:
      # Over TCP: the server that the image runs while it sets up has only a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=portal]
      interval: 5s
      retries: 12

  kafka:
    image: apache/kafka:4.0.0
    restart: unless-stopped
    profiles: [kafka]
    logging: *rotated
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092", --list]
      interval: 15s
      timeout: 15s
      retries: 8

volumes:
  portal:
  postgres:
  kafka:
