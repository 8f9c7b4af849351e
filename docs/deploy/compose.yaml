# Start it with a token that you keep:
#   export EBONY_TOKEN=$(openssl rand -hex 32)
#   docker compose -f docs/deploy/compose.yaml up -d
name: ethogram # names the volumes; the default is this folder's name, which other projects share

services:
  notebook:
    build:
      context: ../..
      dockerfile: docs/deploy/Dockerfile
    # Other services of this project reach it as http://notebook:35834/mcp.
    command: ["--allow-host", "notebook"]
    environment:
      EBONY_TOKEN: ${EBONY_TOKEN:?set EBONY_TOKEN to a long random secret}
      EBONY_SCOPE: ${EBONY_SCOPE:-read_write}
    ports:
      - "127.0.0.1:35834:35834"
    volumes:
      - data:/data
      - cache:/cache
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

volumes:
  data:
  cache:
