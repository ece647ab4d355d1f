# Copy .env.example to .env, fill in the two keys and POSTGRES_PASSWORD, then: docker compose up

x-doorstep: &doorstep
  build: .
  restart: unless-stopped
  # Attempts in flight may take a minute to finish.
  stop_grace_period: 80s
  env_file:
    - path: .env
      required: false
  environment:
    DATABASE_URL: postgres://doorstep:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/doorstep?sslmode=disable
    REDIS_URL: redis://redis:6379
    DOORSTEP_ADMIN_KEY: ${DOORSTEP_ADMIN_KEY:?set it in .env}
    DOORSTEP_ENCRYPTION_KEY: ${DOORSTEP_ENCRYPTION_KEY:?set it in .env}
    DOORSTEP_LISTEN: 0.0.0.0:8080
    DOORSTEP_PUBLIC_URL: ${DOORSTEP_PUBLIC_URL:-http://127.0.0.1:8080}
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy
  healthcheck:
    test: [CMD, doorstep, healthcheck]
    interval: 10s
    start_period: 30s

services:
  api:
    <<: *doorstep
    command: [serve, --role, api]
    ports:
      # Doorstep speaks plain HTTP: put a TLS proxy in front before you open it to a network.
      - 127.0.0.1:8080:8080

  worker:
    <<: *doorstep
    command: [serve, --role, worker]

  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: doorstep
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that sets up a new volume listens only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, doorstep]
      interval: 5s
      retries: 12

  redis:
    image: redis:7
    restart: unless-stopped
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s
      retries: 12

volumes:
  postgres:
  redis:
