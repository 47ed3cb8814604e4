# okm on Fuseki. See docs/reference/fuseki.md.

x-okm: &okm
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 45s

services:
  fuseki:
    <<: *okm
    # No port is published, so only the other containers reach it.
    command: [fuseki, --remote]
    environment:
      OKM_STORE_PASSWORD: ${OKM_STORE_PASSWORD:?set it to 16 or more letters and digits}
    volumes: [fuseki:/data]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:3030/$$/ping', timeout=5)"]
      interval: 10s
      start_period: 60s

  okm:
    <<: *okm
    environment:
      OKM_STORE: http://fuseki:3030/okm
      OKM_STORE_PASSWORD: ${OKM_STORE_PASSWORD:?set it to 16 or more letters and digits}
      OKM_TOKEN: ${OKM_TOKEN:?set it to 16 or more characters}
    ports: ["127.0.0.1:8000:8000"]
    volumes: [okm:/data]
    depends_on:
      fuseki: {condition: service_healthy}

volumes:
  fuseki:
  okm:
