# docs/deploying.md says what to put in .env.
name: lineuplab

x-settings: &settings
  LINEUPLAB_DATABASE_URL: postgresql://lineuplab@db/lineuplab
  # Apart from the address, where some characters would need escaping.
  PGPASSWORD: &password ${POSTGRES_PASSWORD:?set it in .env, for example to the output of openssl rand -hex 24}
  LINEUPLAB_PUBLIC_URL: https://${LINEUPLAB_DOMAIN:?set it in .env, for example to lab.example.edu}${LINEUPLAB_PATH:-}
  LINEUPLAB_TRUSTED_PROXIES: &proxy ${LINEUPLAB_NETWORK:-172.29.83}.2
  LINEUPLAB_JOB_THREADS: ${LINEUPLAB_JOB_THREADS:-}
  LINEUPLAB_JOB_LEASE_SECONDS: ${LINEUPLAB_JOB_LEASE_SECONDS:-}

x-service: &service
  restart: unless-stopped
  logging:
    driver: local

x-app: &app
  <<: *service
  build: .
  environment: *settings
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  networks: [back]
  depends_on:
    migrate:
      condition: service_completed_successfully

services:
  db:
    <<: *service
    image: postgres:17
    # A terse log leaves out the values of a row that was refused.
    command: [postgres, -c, max_connections=200, -c, log_error_verbosity=terse]
    environment:
      POSTGRES_USER: lineuplab
      POSTGRES_PASSWORD: *password
    shm_size: 256mb
    volumes: ["database:/var/lib/postgresql/data"]
    networks: [back]
    healthcheck:
      # Over TCP, since the image's first start runs a passing server on the socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, lineuplab]
      interval: 5s
      start_period: 60s

  migrate:
    <<: *app
    command: [migrate]
    restart: "no"
    depends_on:
      db:
        condition: service_healthy

  web:
    <<: *app
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    deploy:
      replicas: ${LINEUPLAB_REPLICAS:-2}
    networks: [front, back]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      timeout: 8s
      start_period: 60s

  worker:
    <<: *app
    command: [worker, --health-file, /tmp/worker-health]
    # Witnesses come before builds.
    cpu_shares: 128
    healthcheck:
      test: [CMD, sh, -c, "find /tmp/worker-health -mmin -1 | grep -q ."]
      interval: 10s
      start_period: 60s

  caddy:
    <<: *service
    image: caddy:2
    environment:
      LINEUPLAB_DOMAIN: ${LINEUPLAB_DOMAIN}
      LINEUPLAB_PATH: ${LINEUPLAB_PATH:-}
    ports: ["80:80", "443:443", "443:443/udp"]
    volumes: ["./Caddyfile:/etc/caddy/Caddyfile:ro", "certificates:/data"]
    networks:
      edge:
      front:
        ipv4_address: *proxy
    depends_on:
      web:
        condition: service_healthy
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:2019/config/"]
      interval: 10s

networks:
  # Without IPv6 here, Docker would pass on every IPv6 visitor under one address, and so one throttle.
  edge:
    enable_ipv6: true
  front:
    internal: true
    ipam:
      config:
        - subnet: ${LINEUPLAB_NETWORK:-172.29.83}.0/24
          # Replicas get the upper half, so that none can take the proxy's address.
          ip_range: ${LINEUPLAB_NETWORK:-172.29.83}.128/25
          gateway: ${LINEUPLAB_NETWORK:-172.29.83}.1
  back:
    internal: true

volumes:
  database:
  certificates:
